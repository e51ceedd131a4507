import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.config import loading
from gateway.notifications.scrubbing import inert


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("to jo.bird+x@example.org now", "to [e-mail address] now"),
        ("jo＠exam\u200bple.org", "[e-mail address]"),
        ("card 4111111111111111.", "card [number]."),
        ("card 4111 1111-1111\u00a01111", "card [number]"),
        ("３７８２８２２４６３１０００５", "[number]"),
        ("acme-DE89370400440532013000", "acme-[IBAN]"),
        ("GB29 NWBK 6016 1331 9268 19 today", "[IBAN] today"),
        ("nl91abna0417164300", "[IBAN]"),
        ("cs_CanaryToken-ThatWasNever_Issued", "[token]"),
        ("Bearer abc.123-def", "[token]"),
        ("key 9f86d081884c7d659a2feaa0c55ad015", "key [token]"),
        ("see https://pay.example/x", "see https[:]/ /pay[.]example/x"),
        ("www.pay.example or 10.1.2.3", "www[.]pay[.]example or 10[.]1.2.3"),
        ("pay。example tel:112", "pay[.]example tel[:]112"),
        ("[Review](x) @everyone <!here>", "[Review] (x) (at)everyone ‹!here›"),
        ("a\r\nb\u2028c\u202e", "a b c"),
    ],
)
def test_private_values_and_live_text_are_taken_out(text, shown):
    assert inert(text) == shown


@pytest.mark.parametrize(
    "text",
    [
        "Pay Müller & Söhne 1,234.50 for invoice 2026-0042 at 14:30. Thanks: all",
        "Set the limit of acme-1 to 5000 on 2026-03-01",
        "Write /srv/handbook/drafts/holiday-policy",
    ],
)
def test_ordinary_words_are_left_alone(text):
    assert inert(text) == text


@given(st.lists(st.sampled_from([*"ab1.:/\\@<>[]()=? \n\u200b。．", "com", "http"])).map("".join))
def test_nothing_that_comes_out_can_link_mention_or_break_a_line(text):
    assert not re.search(r"[<>@\n]|//|\\\\|\]\(|=\?|\w[.。][a-z]{2}|[a-z]:\S", inert(text))


def test_a_huge_summary_is_cut():
    assert len(inert("word " * 1_000_000)) == 200


MAIL = {"kind": "email", "host": "smtp.example.com", "from": "a@example.com"}
LOGIN = {"username": "a", "password": {"secret": "p"}}
HOOK = {"kind": "webhook", "url": "https://example.com/", "signing_key": {"secret": "k"}}


@pytest.mark.parametrize(
    ("channel", "message"),
    [
        ({"kind": "slack", "url": "https://example.com/T0"}, "is a credential"),
        ({"kind": "webhook", "url": "https://example.com/"}, "`signing_key` is missing"),
        ({**HOOK, "url": "https://a:b@example.com/"}, "must not hold credentials"),
        ({**HOOK, "url": "https://example.com:port/"}, "http:// or https://"),
        ({**HOOK, "host": "x"}, "`host` has no meaning"),
        ({**HOOK, "event": []}, "did you mean `events`"),
        ({**HOOK, "digest": "2d"}, "at most 12h"),
        ({"kind": "email", "host": "x"}, "`from` is missing"),
        ({**MAIL, "from": "a@example.com\nBcc: b@example.com"}, "must be like"),
        ({**MAIL, "host": "smtp.example.com:587"}, "under `port`"),
        ({**MAIL, "username": "a"}, "both username and password"),
        ({**MAIL, **LOGIN, "security": "none"}, "not sent in the clear"),
    ],
)
def test_a_mistake_in_a_channel_is_named(channel, message):
    with pytest.raises(loading.Invalid, match=message):
        loading.parse(json.dumps({"version": 1, "notifications": {"c": channel}}).encode())
