"""What may settle an `unknown` operation: its own late answer, and no other operation's effect."""

from datetime import timedelta

import pytest

from gateway.operations.actions import settle
from gateway.operations.control import revocation
from gateway.operations.execution import backoff, late_answers, verifying
from gateway.operations.process import waiting
from tests.gate.rules import ALLOW, refused
from tests.support.bank import SECRETS
from tests.support.waiting import wait_for

FREE = {"name": "free", "when": "true", **ALLOW}


def read_again(gateway, operation_id):
    reads = gateway.operation(operation_id).reads
    wait_for(lambda: (now := gateway.operation(operation_id)).reads > reads + 1 or now.finished_at)
    return gateway.operation(operation_id)


def test_a_colleagues_same_change_does_not_settle_a_lost_one(gateway, bank, configure, set_limit):
    configure(ALLOW)
    bank.fault("set_limit", "drop_request")
    lost = set_limit(5)

    assert set_limit(5, by=gateway.agent("teammate")).status == "verified"

    assert read_again(gateway, lost.id).status == "unknown"
    assert "another operation" in gateway.agent().get(lost.id)["reason"]
    assert len(bank.effects()) == 1


def test_of_two_lost_writes_and_one_effect_neither_is_verified(gateway, bank, configure, set_limit):
    configure(ALLOW)
    bank.fault("set_limit", "drop_request", times=2)
    lost = [set_limit(5), set_limit(5, by=gateway.agent("teammate"))]

    bank.change_limit("acme-1", 5)

    assert [read_again(gateway, each.id).status for each in lost] == ["unknown"] * 2


def test_a_later_write_of_another_value_does_not_keep_it_unknown(
    gateway, bank, configure, set_limit
):
    configure(ALLOW)
    bank.fault("set_limit", "drop_request")
    lost = set_limit(5)
    assert set_limit(7).status == "verified"

    bank.change_limit("acme-1", 5)  # as if it had been on its way all this time

    assert "may have replaced its effect" in gateway.settled(lost.id, "verified")["reason"]


def test_a_payment_that_is_found_by_its_own_reference_is_settled_after_later_ones(
    gateway, bank, configure, pay
):
    configure()
    bank.fault("send_payment", "drop_request")
    lost, later = pay(100), pay(100, to="plumber")
    for each in (lost, later):
        gateway.approve(each.id)
    gateway.settled(later.id, "verified")

    bank.record_effect("send_payment", {"cents": 100, "reference": lost.id})

    gateway.settled(lost.id, "verified")


def test_a_lost_answer_is_read_for_before_the_next_write_covers_it(
    gateway, bank, configure, set_limit, monkeypatch
):
    configure(ALLOW)
    monkeypatch.setattr(waiting, "LONGEST_SECONDS", 0)
    bank.fault("set_limit", "drop_reply")
    with gateway.worker.stopped():
        filed = [set_limit(5).id, set_limit(7).id]

    assert gateway.settled(filed[1])["status"] == "verified"
    assert gateway.operation(filed[0]).status == "verified"


@pytest.mark.parametrize("stdio", [False, True])
def test_a_timeout_does_not_cancel_the_tool_and_its_late_answer_is_used(
    gateway, bank, agent, stdio
):
    gateway.install(bank.configuration(timeout="2s", stdio=stdio) | {"rules": [FREE]}, SECRETS)
    bank.fault("create_note", "cancellable")

    # Only the answer names the note, so no read could settle this.
    reply = agent.call("bank_create_note", account="acme-1", text="Called")
    assert (reply.status, bank.effects()) == ("unknown", [])
    with refused("closed"):
        settle.settle(gateway.caller("approver"), reply.id, ran=False)
    bank.release()

    told = gateway.settled(reply.id, "verified")
    assert told["result"]["structuredContent"] == {"ok": True, "id": 1}
    assert len(bank.calls("create_note")) == len(bank.effects()) == 1


def test_a_late_refusal_is_a_failure(gateway, bank, configure, set_limit):
    configure(ALLOW, timeout="2s")
    bank.fault("set_limit", "hang_then_error")
    reply = set_limit()
    assert reply.status == "unknown"

    bank.release()

    assert gateway.settled(reply.id, "failed")["result"]["isError"]
    assert bank.effects() == []


def test_the_next_write_waits_while_an_answer_may_still_come(
    gateway, bank, configure, set_limit, monkeypatch
):
    configure(ALLOW, timeout="2s")
    bank.fault("set_limit", "hang_before")
    slow = set_limit(100)
    monkeypatch.setattr(waiting, "LONGEST_SECONDS", 0)
    following = set_limit(200)
    assert read_again(gateway, slow.id).status == "unknown"
    assert len(bank.calls("set_limit")) == 1

    bank.release()

    assert (
        gateway.settled(following.id)["status"] == gateway.settled(slow.id)["status"] == "verified"
    )
    assert bank.limit("acme-1") == 200


def test_listening_ends_and_frees_the_resource(gateway, bank, configure, set_limit, monkeypatch):
    monkeypatch.setattr(late_answers, "patience", lambda timeout: timedelta(seconds=1))
    configure(ALLOW, timeout="2s")
    bank.fault("set_limit", "cancellable")
    never = set_limit(100)

    assert set_limit(200).status == "verified"

    assert settle.settle(gateway.caller("approver"), never.id, ran=False).status == "failed"


def test_an_earlier_write_that_a_person_settled_does_not_settle_a_lost_one(
    gateway, bank, configure, set_limit
):
    configure(ALLOW)
    bank.fault("set_limit", "drop_request", times=2)
    first, second = set_limit(5), set_limit(5, by=gateway.agent("teammate"))
    bank.change_limit("acme-1", 5)

    settle.settle(gateway.caller("approver"), first.id, ran=True)

    assert read_again(gateway, second.id).status == "unknown"


def test_the_slow_effect_of_an_earlier_mismatch_does_not_settle_a_lost_one(
    gateway, bank, configure, set_limit, monkeypatch
):
    monkeypatch.setattr(verifying, "READS_BEFORE_MISMATCH", 0)
    configure(ALLOW)
    bank.fault("set_limit", "show_late", seconds=600)
    assert set_limit(5).status == "mismatch"
    bank.fault("set_limit", "drop_request")
    lost = set_limit(5, by=gateway.agent("teammate"))

    bank.change_limit("acme-1", 5)

    assert read_again(gateway, lost.id).status == "unknown"


def test_a_keyed_write_that_is_stopped_is_still_listened_to(
    gateway, bank, configure, pay, monkeypatch
):
    monkeypatch.setattr(backoff, "after", lambda tries, longest: 600)
    configure(timeout="2s")
    bank.fault("pay_once", "hang_before")
    gateway.approve((held := pay(tool="pay_once")).id)
    wait_for(lambda: (now := gateway.operation(held.id)).sends and now.status == "queued")

    revocation.revoke("default", "writes", "", actor="host")

    assert gateway.operation(held.id).status == "unknown"
    page = gateway.client("approver").get(f"/operations/{held.id}/").text
    assert "answer is still awaited" in page and 'value="no" disabled' in page
    with refused("closed"):
        settle.settle(gateway.caller("approver"), held.id, ran=False)
    bank.release()
    gateway.settled(held.id, "verified")
    assert len(bank.calls("pay_once")) == len(bank.effects()) == 1
