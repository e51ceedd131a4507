"""Models retry. Each case counts the effects in the bank's own ledger."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from gateway.operations.actions import settle
from tests.gate.rules import ALLOW, pass_the_deadline

UNOBSERVED = {"observe": None, "expect": None, "undo": None}


@pytest.mark.parametrize("key", [{}, {"counterseal_key": "k"}])
def test_twenty_identical_calls_at_once_are_one_operation(gateway, bank, configure, pay, key):
    configure()

    with ThreadPoolExecutor(20) as threads:
        [only] = {reply.id for reply in threads.map(lambda _: pay(**key), range(20))}
    gateway.approve(only)
    gateway.settled(only)
    late = pay(**key, counterseal_reason="other words")

    assert (late.is_error, late.id, late.envelope["replayed"]) == (False, only, True)
    assert len(bank.payments()) == 1


def test_a_key_with_other_arguments_is_a_conflict(configure, pay):
    configure()
    pay(100, counterseal_key="k")

    assert pay(200, counterseal_key="k").code == "key_conflict"


def test_keys_of_different_operators_do_not_meet(gateway, configure, pay):
    configure()

    theirs = pay(counterseal_key="k", by=gateway.agent("teammate"))

    assert pay(counterseal_key="k").id != theirs.id


def test_a_new_key_after_it_ran_is_a_deliberate_repeat(bank, configure, agent):
    configure(ALLOW)

    for key in "ab":
        agent.call("bank_create_note", account="acme-1", text="hello", counterseal_key=key)

    assert len(bank.effects()) == 2


def test_a_new_key_while_the_twin_is_open_is_held_whatever_the_rules(
    gateway, bank, configure, set_limit
):
    configure(ALLOW)
    bank.fault("set_limit", "drop_request")
    first = set_limit(counterseal_key="a")

    second = set_limit(counterseal_key="b")

    assert (first.status, second.status) == ("unknown", "pending")
    assert gateway.operation(second.id).duplicate_of_id == first.id
    assert set_limit().id == first.id
    assert len(bank.calls("set_limit")) == 1


def test_from_another_agent_of_the_operator_it_is_held(gateway, bank, configure, set_limit):
    configure(ALLOW, contracts={"set_limit": UNOBSERVED})
    first = set_limit()

    second = set_limit(by=gateway.agent(agent="other"))

    assert second.status == "pending"
    assert first.id not in second.text
    assert len(bank.effects()) == 1


def test_five_then_seven_then_five_is_three_operations(bank, configure, set_limit):
    configure(ALLOW)

    ids = [set_limit(limit).id for limit in (5, 5, 7, 5)]

    assert ids[0] == ids[1] and len(set(ids)) == 3
    assert [effect["limit"] for effect in bank.effects()] == [5, 7, 5]


def test_when_the_state_cannot_be_read_a_repeat_stays_a_repeat(bank, configure, set_limit):
    configure(ALLOW)
    first = set_limit()
    bank.change_limit("acme-1", 7)
    bank.fault("get_account", "error_before")

    assert set_limit().id == first.id
    assert len(bank.effects()) == 1


def test_a_replay_that_nothing_confirms_is_an_error_that_explains_the_key(
    bank, configure, set_limit
):
    configure(ALLOW, contracts={"set_limit": UNOBSERVED})
    first = set_limit()
    assert (first.is_error, first.status) == (False, "unverified")

    again = set_limit()

    assert (again.is_error, again.code, again.envelope["replayed"]) == (True, "duplicate", True)
    assert "counterseal_key" in again.envelope["reason"]
    assert len(bank.effects()) == 1


def test_a_window_of_zero_repeats_freely(bank, configure, set_limit):
    configure(ALLOW, contracts={"set_limit": {"repeat_window": 0}})

    assert set_limit().id != set_limit().id
    assert len(bank.effects()) == 2


def test_a_rejection_is_replayed_and_nobody_is_asked_again(gateway, configure, pay):
    configure()
    held = pay()
    gateway.reject(held.id)

    again = pay()

    assert (again.id, again.status, again.envelope["replayed"]) == (held.id, "rejected", True)


@pytest.mark.parametrize("end", ["cancelled", "expired", "failed"])
def test_after_what_certainly_did_not_run_a_call_starts_afresh(
    gateway, bank, configure, agent, pay, end
):
    configure()
    first = pay(counterseal_key="k")
    if end == "cancelled":
        agent.call("cancel_operation", operation_id=first.id)
    elif end == "expired":
        pass_the_deadline(first.id)
    else:
        bank.fault("send_payment", "drop_request")
        gateway.approve(first.id)
        gateway.settled(first.id, "unknown")
        settle.settle(gateway.caller("approver"), first.id, ran=False)

    assert pay().id != first.id
    assert (pay(counterseal_key="k").id, agent.get(first.id)["status"]) == (first.id, end)


@pytest.mark.parametrize("twin", [{"counterseal_key": "new"}, {"agent": "other"}])
def test_after_its_duplicate_was_rejected_a_retry_hears_that_it_ran(
    gateway, bank, configure, pay, twin
):
    configure()
    first = pay()
    second = pay(by=gateway.agent(**twin)) if "agent" in twin else pay(**twin)
    gateway.approve(first.id)
    gateway.settled(first.id)
    gateway.reject(second.id)

    again = pay()

    assert (again.id, again.envelope["executed"], len(bank.payments())) == (first.id, "yes", 1)
    assert "identical call, now verified" in gateway.settled(second.id)["reason"]


def test_a_default_made_from_the_operations_id_does_not_hide_a_retry(configure, pay):
    by_default = {"inject": None, "defaults": {"reference": "${{ operation.id }}"}}
    configure(contracts={"send_payment": by_default})

    assert pay().id == pay().id
