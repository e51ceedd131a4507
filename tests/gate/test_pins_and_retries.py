"""The contract keys `pin` and `retry_when`."""

from .rules import ALLOW


def test_a_pinned_argument_is_set_from_the_state(gateway, bank, configure, pay):
    pin = {"idempotency_key": '${{ "after-" + string(size(before.payments)) }}'}
    configure(contracts={"pay_once": {"pin": pin, "idempotency": None}})
    pinned, other = pay(tool="pay_once"), pay(2, tool="pay_once", idempotency_key="mine")

    gateway.approve(pinned.id), gateway.approve(other.id)

    assert [gateway.settled(each.id)["status"] for each in (pinned, other)] == ["verified", "stale"]
    assert [call["idempotency_key"] for call in bank.calls("pay_once")] == ["after-0"]


def test_an_answer_that_means_try_later_is_tried_again(gateway, bank, configure, set_limit):
    configure(ALLOW, contracts={"set_limit": {"retry_when": 'reply.text == "Error: declined"'}})
    bank.fault("set_limit", "text_failure")

    assert gateway.settled(set_limit(5).id)["status"] == "verified"
    assert (len(bank.calls("set_limit")), len(bank.effects())) == (2, 1)
