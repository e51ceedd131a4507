import base64
import json
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.connectors.base import MASKED
from gateway.connectors.http import replies
from gateway.connectors.masking import Masker
from gateway.connectors.mcp.sse import Events
from gateway.outbound.client import Response

from .support import text

SECRET = 's3cr/et+"<é>\\-9f27c1'


@pytest.mark.parametrize(
    "echo",
    [
        SECRET,
        json.dumps(SECRET)[1:-1],
        quote(SECRET, safe=""),
        SECRET.encode().hex(),
        base64.b64encode(SECRET.encode()).decode(),
    ],
)
def test_an_echo_is_masked_and_flagged(echo):
    body = text(f"a {echo} b") | {"structuredContent": {echo: [echo]}, "_meta": {"x": 1}}
    assert Masker([SECRET]).result(body) == text("a [masked] b") | {
        "structuredContent": {"[masked]": ["[masked]"]},
        "_meta": {"x": 1, MASKED: True},
    }


@pytest.mark.parametrize("before", ["", "u:", "us:", "usr:"])
def test_a_secret_is_found_inside_longer_base64(before):
    encoded = base64.urlsafe_b64encode(f"{before}{SECRET} and more".encode()).decode()
    assert "[masked]" in Masker([SECRET]).text(encoded)


def test_a_masked_blob_still_decodes():
    blob = base64.b64encode(f"key={SECRET}\n".encode()).decode()
    masked = Masker([SECRET]).value({"blob": blob})
    assert base64.b64decode(masked["blob"], validate=True) == b"key=[masked]\n"


def test_a_numeric_secret_is_masked_as_a_number():
    assert Masker(["73920184"]).value({"pin": 73920184, "n": 7}) == {"pin": "[masked]", "n": 7}


def test_a_result_without_a_secret_is_untouched():
    body = text("\x1b[31mred\x1b[0m on, 1")
    assert Masker([SECRET, "on", "1", ""]).result(body) is body


def test_escapes_and_tags_go_only_where_asked_and_cannot_hide_a_secret():
    body = text("\x1b[31mred\x1b[0m \x1b]0;title\x07tag\U000e0041 hush\x1b[0m-hush\n\té")
    assert Masker(["hush-hush"], strip_escapes=True).result(body) == {
        **text("red tag [masked]\n\té"),
        "_meta": {MASKED: True},
    }


def test_a_message_is_masked_before_it_is_cut():
    assert Masker(["hush-hush"]).message("abc hush-hush", limit=9) == "abc [mask"


@settings(derandomize=True, deadline=None)
@given(st.text('ab"\\/\n é&', min_size=4).filter(lambda s: s == s.strip()), st.text(), st.text())
def test_no_secret_survives_in_any_surroundings(secret, before, after):
    masked = Masker([secret]).result(text(before + secret + after))
    assert secret not in masked["content"][0]["text"]


@settings(derandomize=True, deadline=None)
@given(st.sampled_from([b"\n", b"\r\n", b"\r"]), st.integers(1, 20))
def test_events_are_the_same_however_their_bytes_arrive(newline, size):
    stream = b"\xef\xbb\xbfdata: a\ndata:b\n\n: note\nid: 7\ndata: c\n\nid: 8\ndata: half"
    stream, events = stream.replace(b"\n", newline), Events(100)
    chunks = [stream[start : start + size] for start in range(0, len(stream), size)]
    assert [data for chunk in chunks for data in events.feed(chunk)] == [b"a\nb", b"c"]
    assert events.last_id == "7"


ACCENTED = "pässwört-9f27c1"


@pytest.mark.parametrize(
    ("body", "charset"),
    [
        (ACCENTED.encode("latin-1"), ""),
        (ACCENTED.encode("latin-1"), "; charset=iso-8859-1"),
        (ACCENTED.encode(), "; charset=iso-8859-1"),
        (json.dumps(ACCENTED.encode().decode("latin-1")).encode(), ""),
        (quote(ACCENTED, encoding="latin-1").encode(), ""),
        (base64.b64encode(ACCENTED.encode("latin-1")), ""),
    ],
)
def test_a_secret_that_is_echoed_in_latin_1_is_masked(body, charset):
    response = Response(200, {"content-type": f"text/plain{charset}"}, b"key " + body, "")

    assert replies.as_result(response, Masker([ACCENTED])).text.replace('"', "") == "key [masked]"


def test_a_latin_1_secret_is_masked_inside_a_binary_reply():
    response = Response(200, {}, b"\xff " + ACCENTED.encode("latin-1"), "")

    [block] = replies.as_result(response, Masker([ACCENTED])).body["content"]

    assert base64.b64decode(block["resource"]["blob"]) == b"\xff [masked]"
