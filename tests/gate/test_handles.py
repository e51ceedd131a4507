"""Under `release: requester`, an approval is a handle that its owner must redeem."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from gateway.operations.actions import release
from gateway.operations.control import revocation
from gateway.operations.reports import envelope
from tests.gate.rules import BY_REQUESTER, pass_the_deadline, refused


@pytest.fixture
def approved(gateway, configure, agent, pay):
    configure(BY_REQUESTER)
    held = pay()
    assert held.envelope["handle"] is None
    gateway.approve(held.id)
    return agent.get(held.id, wait=25)


def test_nothing_runs_until_the_handle_is_redeemed_and_then_once(gateway, bank, agent, approved):
    assert (approved["status"], approved["executed"], bank.effects()) == ("approved", "no", [])

    with ThreadPoolExecutor(5) as threads:
        replies = list(
            threads.map(
                lambda _: agent.call("execute_operation", handle=approved["handle"]), range(5)
            )
        )

    assert sorted(reply.code or "" for reply in replies) == [""] + ["handle_used"] * 4
    assert len(bank.payments()) == 1
    again = agent.call("execute_operation", handle=approved["handle"])
    assert (again.is_error, again.status, again.envelope["executed"]) == (True, "verified", "yes")
    assert gateway.events(kind="refused", code="handle_used")


def test_an_expired_handle_is_refused(gateway, bank, agent, approved):
    pass_the_deadline(approved["operation_id"])

    reply = agent.call("execute_operation", handle=approved["handle"])

    assert (reply.is_error, reply.code, reply.status) == (True, "handle_expired", "expired")
    assert bank.effects() == []
    assert gateway.events(kind="refused", code="handle_expired")


@pytest.mark.parametrize("other", [{"operator": "teammate"}, {"agent": "other"}])
def test_anothers_handle_is_like_a_made_up_one(gateway, bank, approved, other):
    thief = gateway.agent(**other)

    stolen = thief.call("execute_operation", handle=approved["handle"])

    assert stolen.body == thief.call("execute_operation", handle="hdl_0").body
    assert (stolen.is_error, stolen.code) == (True, "not_found")
    assert (gateway.operation(approved["operation_id"]).status, bank.effects()) == ("approved", [])
    assert gateway.events(kind="refused", code="not_found", what="execute_operation")


def test_a_weaker_token_of_the_same_agent_cannot_redeem(gateway, bank, approved):
    reply = gateway.agent(classes=["read"]).call("execute_operation", handle=approved["handle"])

    assert (reply.code, bank.effects()) == ("forbidden", [])


def test_only_the_operator_sees_the_handle_and_may_press_run(gateway, bank, approved):
    operation = gateway.operation(approved["operation_id"])
    for name in ("approver", "admin"):
        assert envelope.of(gateway.caller(name), operation)["handle"] is None
        with refused("not_found"):
            release.run(gateway.caller(name), operation.id)

    release.run(gateway.caller("operator"), operation.id)

    assert gateway.settled(operation.id)["status"] == "verified"
    assert len(bank.payments()) == 1


def test_a_cancelled_operation_has_a_dead_handle(bank, agent, approved):
    cancelled = agent.call("cancel_operation", operation_id=approved["operation_id"])
    assert (cancelled.is_error, cancelled.data["status"]) == (False, "cancelled")

    reply = agent.call("execute_operation", handle=approved["handle"])

    assert (reply.is_error, reply.status, bank.effects()) == (True, "cancelled", [])


def test_what_ran_cannot_be_cancelled(agent, approved):
    agent.call("execute_operation", handle=approved["handle"])

    reply = agent.call("cancel_operation", operation_id=approved["operation_id"])

    assert (reply.is_error, reply.code, reply.status) == (True, "not_cancellable", "verified")


def test_access_that_ends_while_it_runs_is_not_reported_as_not_run(gateway, bank, agent, approved):
    bank.fault("send_payment", "hang_after")
    with ThreadPoolExecutor(1) as thread:
        redeeming = thread.submit(agent.call, "execute_operation", handle=approved["handle"])
        bank.wait_until_hanging()
        revocation.revoke("default", "agent", "assistant", actor="host")
        bank.release()

    told = redeeming.result().envelope
    assert (told["executed"], told["result"], len(bank.payments())) == ("unknown", None, 1)
