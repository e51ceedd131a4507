"""Answers that say that nothing ran: HTTP 429, and a missing client capability."""

from datetime import timedelta
from email.utils import formatdate

import pytest
from django.utils import timezone

from approvals.models import Operation
from gateway.operations.execution import sending
from gateway.outbound import retry_after
from tests.gate.rules import ALLOW, pass_the_deadline
from tests.http_targets import steps
from tests.http_targets.shop import Shop
from tests.support.waiting import wait_for


def told_to_wait(gateway, operation_id):
    """Seconds until its next try, once a worker has put it back."""

    def put_back():
        operation = gateway.operation(operation_id)
        return not operation.lease and "429" in (operation.payload.reason or "") and operation

    return (wait_for(put_back).due_at - timezone.now()).total_seconds()


def skip_the_wait(operation_id):
    Operation.objects.filter(pk=operation_id).update(due_at=timezone.now())


def test_a_429_keeps_the_approval_however_often_it_comes(gateway, bank, configure, agent, pay):
    configure()
    bank.fault("send_payment", "http_429", times=sending.MAX_SENDS + 1, seconds=600)
    held = pay()
    gateway.approve(held.id)

    for sent in range(1, sending.MAX_SENDS + 2):
        wait_for(lambda: len(bank.calls("send_payment")) == sent)  # noqa: B023
        assert 500 < told_to_wait(gateway, held.id) <= 600
        assert (agent.get(held.id)["status"], bank.payments()) == ("queued", [])
        skip_the_wait(held.id)

    assert gateway.settled(held.id)["status"] == "verified"
    assert len(bank.payments()) == 1


def test_a_429_that_outlasts_the_deadline_expires_as_not_run(gateway, bank, configure, pay):
    configure()
    bank.fault("send_payment", "http_429", times=None, seconds=0)
    held = pay()
    gateway.approve(held.id)
    wait_for(lambda: len(bank.calls("send_payment")) > 1)

    pass_the_deadline(held.id)

    told = gateway.settled(held.id)
    assert (told["status"], told["executed"], bank.payments()) == ("expired", "no", [])
    assert "429" in told["reason"]


def test_the_read_before_a_write_waits_as_long_as_it_is_told(gateway, bank, configure, pay):
    configure()
    held = pay()
    bank.fault("find_payments", "http_429", seconds=600)
    gateway.approve(held.id)

    assert told_to_wait(gateway, held.id) > 500
    assert bank.calls("send_payment") == []


def test_a_429_is_never_taken_for_a_thing_that_is_gone(gateway, bank, configure, agent):
    observe = {"tool": "get_account", "args": {"account": "acme-1"}, "state": {"exists": True}}
    configure(contracts={"close_account": {"observe": {**observe, "absent": "result.is_error"}}})
    held = agent.call("bank_close_account", account="acme-1")
    bank.fault("close_account", "hang_then_error")
    gateway.approve(held.id)
    bank.wait_until_hanging()
    bank.fault("get_account", "http_429", times=None, seconds=0)
    bank.release()

    gateway.settled(held.id, "unknown")
    wait_for(lambda: (now := gateway.operation(held.id)).reads > 2 or now.finished_at)
    assert (gateway.operation(held.id).status, bank.is_closed("acme-1")) == ("unknown", False)


def test_a_rest_api_that_answers_429_is_tried_again(gateway):
    class Busy(Shop):
        def answer(self, seen):
            if seen.method == "PATCH" and len(self.writes) == 1:
                return 429, {"error": "slow down"}, {"Retry-After": "600"}
            return super().answer(seen)

    with Busy() as shop:
        agent = steps.install(gateway, "shop", shop.target())
        held = agent.call("shop_editItem", id="1", body={"price": 25})
        gateway.approve(held.id)
        assert told_to_wait(gateway, held.id) > 500
        skip_the_wait(held.id)

        assert gateway.settled(held.id)["status"] == "verified"
        assert (len(shop.writes), shop.items["1"]["price"]) == (2, 25)


def test_a_missing_capability_is_a_failure_and_not_unknown(bank, configure, agent):
    configure(ALLOW)
    bank.fault("create_note", "missing_capability")

    reply = agent.call("bank_create_note", account="acme-1", text="x")

    assert (reply.status, reply.envelope["executed"], bank.effects()) == ("failed", "no", [])


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("7", 7), (" 1.5 ", 1.5), ("", 0), ("-3", 0), ("soon", 0), ("nan", 0), (formatdate(0), 0)],
)
def test_retry_after_in_seconds(header, seconds):
    assert retry_after.seconds({"Retry-After": header}) == seconds


def test_retry_after_as_a_date_and_beyond_reason():
    date = formatdate((timezone.now() + timedelta(hours=1)).timestamp(), usegmt=True)

    assert 3500 < retry_after.seconds({"Retry-After": date}) <= 3600
    assert retry_after.seconds({"Retry-After": "9" * 400}) == retry_after.LONGEST_SECONDS
