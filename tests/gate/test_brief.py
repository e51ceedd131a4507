"""`get_operation` with `brief: true` fits a model's context, and says what it left out."""

import json

import pytest

from gateway.operations.reports import envelope
from gateway.operations.reports.shortening import FIELDS, shortened
from tests.support.bank import SECRETS


def nested(depth, width):
    return {f"k{n}": nested(depth - 1, width) for n in range(width)} if depth else "x" * 300


SHAPES = {
    "one string": "x" * 300_000,
    "small items": list(range(60_000)),
    "some long items": ["x" * 10_000] * 30,
    "wide": {f"key{n}": n for n in range(20_000)},
    "a long key": {"k" * 300_000: 1},
    "bushy": nested(10, 2),
    "deep": nested(200, 1) | {"more": "x" * 300_000},
    "not ASCII": ["\U0001f600" * 20_000] * 6,
    "escapes": ['"\\\x01' * 20_000] * 6,
}


@pytest.mark.parametrize("shape", SHAPES)
def test_any_shape_in_every_field_fits_and_the_status_is_untouched(shape):
    status = envelope.without_operation("code", "")
    told = shortened(status | dict.fromkeys(FIELDS, SHAPES[shape]))
    assert len(json.dumps(told)) < 10_000
    assert told["shortened"]["fields"] == list(FIELDS)
    assert all("[Shortened: " in json.dumps(told[name]) for name in FIELDS)
    assert all(told[name] == status[name] for name in status if name not in FIELDS)


def test_a_short_value_stays_whole_beside_a_long_one():
    told = shortened({"reason": "Why", "observed": {"exists": True, "text": "Dear" * 10_000}})
    assert (told["reason"], told["observed"]["exists"]) == ("Why", True)
    assert "40,000 characters" in told["observed"]["text"] and "Dear" in told["observed"]["text"]
    assert told["shortened"]["fields"] == ["observed"]


def noted(gateway, bank, text, **contract):
    config = bank.configuration()
    config["targets"]["bank"]["tools"]["create_note"] |= contract
    config["rules"] = [{"name": "free", "when": "true", "then": "allow"}]
    gateway.install(config, SECRETS)
    agent = gateway.agent()
    done = agent.call("bank_create_note", account="acme-1", text=text)
    assert done.status == "verified"
    return lambda **options: agent.call("get_operation", operation_id=done.id, **options)


def test_after_a_large_write_only_the_brief_reply_is_shortened(gateway, bank):
    text = "Grüße\n" * 50_000
    get = noted(gateway, bank, text)
    brief = get(brief=True)
    assert len(json.dumps(brief.body)) < 40_000
    assert brief.data == brief.envelope == json.loads(brief.text)
    assert brief.status == "verified" and brief.data["observed"]["text"].startswith("[Shortened")
    for whole in (get(), get(brief=False), get(brief=None)):
        assert whole.data["observed"] == {"text": text} and "shortened" not in whole.data
    assert get(brief="yes").code == "invalid_arguments"


def test_a_small_envelope_is_the_same_either_way(gateway, bank):
    get = noted(gateway, bank, "A short note")
    assert get(brief=True).body == get().body


def test_a_summary_does_not_begin_with_a_sensitive_value(gateway, bank):
    get = noted(gateway, bank, "pin-4921 " * 5000, sensitive=["text"])
    assert "4921 " not in json.dumps(get(brief=True).body)


def test_whatever_sends_a_model_to_get_operation_names_brief():
    assert all("brief: true" in text for text in envelope.NEXT.values() if "get_operation" in text)
