"""What the gateway concludes from each way in which a target can behave."""

import pytest

from approvals import transitions
from approvals.states import Status
from gateway.operations.actions import settle
from gateway.operations.reports import review
from tests.gate.rules import ALLOW, HOLD, refused
from tests.support.waiting import wait_for


@pytest.mark.parametrize("fault", ["drop_reply", "http_500", "error_after"])
def test_a_lost_answer_is_unknown_until_reading_finds_the_payment(
    gateway, bank, configure, pay, fault
):
    configure()
    bank.fault("send_payment", fault)
    held = pay()
    gateway.approve(held.id)

    assert gateway.settled(held.id, "verified")["observed"] == {"payments": [100]}

    assert gateway.events(operation=held.id, status="unknown")
    assert len(bank.calls("send_payment")) == 1
    again = pay()
    assert (again.is_error, again.envelope["executed"]) == (True, "yes")


def test_the_old_state_after_a_timeout_is_no_proof_of_failure(gateway, bank, configure, set_limit):
    configure(ALLOW, timeout="3s")
    bank.fault("set_limit", "hang_before")

    reply = set_limit()
    assert (reply.is_error, reply.status, reply.envelope["executed"]) == (
        True,
        "unknown",
        "unknown",
    )
    wait_for(lambda: gateway.operation(reply.id).reads >= 3)
    assert gateway.operation(reply.id).status == "unknown"

    bank.release()
    gateway.settled(reply.id, "verified")
    assert len(bank.calls("set_limit")) == 1


def test_a_state_that_was_so_already_settles_nothing(gateway, bank, configure, set_limit):
    configure(ALLOW)
    bank.fault("set_limit", "drop_request")

    reply = set_limit(1000)

    wait_for(lambda: gateway.operation(reply.id).reads >= 3)
    assert gateway.operation(reply.id).status == "unknown"


def test_a_person_settles_what_reading_cannot_and_others_are_warned(gateway, bank, configure, pay):
    configure()
    bank.fault("send_payment", "drop_request")
    lost = pay()
    gateway.approve(lost.id)
    gateway.settled(lost.id, "unknown")
    following = gateway.operation(pay(200).id)
    assert review.of(gateway.caller("approver"), following).unknown_on_resource == [lost.id]

    for name in ("operator", "auditor"):
        with refused("forbidden"):
            settle.settle(gateway.caller(name), lost.id, ran=False)
    settle.settle(gateway.caller("approver"), lost.id, ran=True, note="The bank confirmed it")

    told = gateway.settled(lost.id)
    assert (told["status"], told["executed"]) == ("unverified", "yes")
    assert len(bank.calls("send_payment")) == 1


def test_a_target_that_honours_our_key_gets_the_call_again(gateway, bank, configure, pay):
    configure()
    bank.fault("pay_once", "drop_reply")
    held = pay(tool="pay_once")
    gateway.approve(held.id)

    assert gateway.settled(held.id)["status"] == "verified"

    assert [call["idempotency_key"] for call in bank.calls("pay_once")] == [held.id] * 2
    assert len(bank.payments()) == 1


def test_a_resend_that_is_stopped_is_unknown_and_never_cancelled(
    gateway, bank, configure, agent, pay
):
    configure()
    bank.fault("pay_once", "hang_after")
    held = pay(tool="pay_once")
    gateway.approve(held.id)
    bank.wait_until_hanging()
    with gateway.worker.stopped():
        transitions.move(gateway.operation(held.id), Status.QUEUED)  # as after a lost lease
        assert agent.get(held.id)["executed"] == "unknown"

        reply = agent.call("cancel_operation", operation_id=held.id)

        assert (reply.status, reply.envelope["executed"]) == ("unknown", "unknown")
    bank.release()


def test_an_error_with_the_state_unchanged_is_a_failure(bank, configure, set_limit):
    configure(ALLOW)
    bank.fault("set_limit", "error_before")

    reply = set_limit()

    assert (reply.is_error, reply.status, reply.envelope["executed"]) == (True, "failed", "no")
    assert reply.envelope["result"]["content"][0]["text"] == "Error: declined"


def test_an_error_that_nothing_can_check_is_unknown(bank, configure, agent):
    configure(ALLOW)
    bank.fault("create_note", "error_before")

    assert agent.call("bank_create_note", account="acme-1", text="x").status == "unknown"


def test_failed_when_sees_a_failure_in_ordinary_text(bank, configure, set_limit):
    configure(ALLOW, contracts={"set_limit": {"failed_when": 'reply.text.startsWith("Error")'}})
    bank.fault("set_limit", "text_failure")

    assert set_limit().status == "failed"


@pytest.mark.parametrize(("fault", "found"), [("do_nothing", 1000), ("do_other", 6)])
def test_ok_from_the_target_is_not_believed(bank, configure, set_limit, fault, found):
    configure(ALLOW)
    bank.fault("set_limit", fault)

    reply = set_limit(5)

    assert (reply.is_error, reply.status, reply.envelope["executed"]) == (True, "mismatch", "yes")
    assert (reply.envelope["expected"], reply.envelope["observed"]) == (
        {"limit": 5},
        {"limit": found},
    )
    assert len(bank.calls("set_limit")) == 1


def test_a_target_that_is_slow_to_show_a_write_is_read_again(
    bank, configure, set_limit, monkeypatch
):
    monkeypatch.setattr("gateway.operations.execution.backoff.after", lambda *_, **__: 0.5)
    configure(ALLOW)
    bank.fault("set_limit", "show_late", seconds=1)

    assert set_limit().status == "verified"
    assert len(bank.calls("set_limit")) == 1


def test_confirm_reads_what_the_reply_names(configure, agent):
    configure(ALLOW)

    reply = agent.call("bank_create_note", account="acme-1", text="hello")

    assert (reply.status, reply.envelope["observed"]) == ("verified", {"text": "hello"})
    assert reply.data["ok"] is True


def test_an_empty_expectation_never_verifies(configure, set_limit):
    configure(ALLOW, contracts={"set_limit": {"expect": None}})

    assert set_limit().status == "unverified"


def test_a_read_error_that_is_not_absence_never_verifies(gateway, bank, configure, agent):
    configure()
    bank.fault("close_account", "hang_after")
    held = agent.call("bank_close_account", account="acme-1")
    gateway.approve(held.id)
    bank.wait_until_hanging()
    bank.fault("get_account", "error_before", times=None)
    bank.release()

    assert gateway.settled(held.id)["status"] == "unverified"


def test_with_the_target_down_nothing_is_sent_until_it_is_back(gateway, bank, configure, set_limit):
    configure()
    held = set_limit()
    bank.stop()
    gateway.approve(held.id)
    wait_for(lambda: gateway.operation(held.id).reads >= 2)
    assert gateway.operation(held.id).status == "queued"

    bank.start()

    assert gateway.settled(held.id)["status"] == "verified"
    assert len(bank.effects()) == 1


def test_a_rule_can_hold_a_read_whose_result_only_its_requester_sees(
    gateway, bank, configure, agent
):
    configure({**HOLD, "when": "true"})
    held = agent.call("bank_get_account", account="acme-1")
    assert (held.status, bank.calls()) == ("pending", [])

    gateway.approve(held.id)

    assert agent.get(held.id, wait=25)["result"]["structuredContent"]["limit"] == 1000
    assert agent.call("bank_get_account", account="acme-1").data["limit"] == 1000
    shown = gateway.client("approver").get(f"/api/v1/operations/{held.id}/").json()
    assert shown["result"] is None
