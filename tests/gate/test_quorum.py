"""Distinct people, from the named groups, for every rule that matches."""

from datetime import timedelta

from django.utils import timezone

from gateway.operations.actions import delegations
from tests.gate.rules import HOLD, TWO_OF_FINANCE, refused
from tests.support.waiting import wait_for


def delegate(gateway, giver, taker):
    now = timezone.now()
    return delegations.delegate(
        gateway.caller(giver),
        gateway.caller(taker).user_id,
        starts_at=now,
        ends_at=now + timedelta(days=1),
    )


def test_one_person_cannot_vote_twice(gateway, bank, configure, pay):
    configure(TWO_OF_FINANCE)
    held = pay()
    assert gateway.approve(held.id).status == "pending"

    with refused("already_decided"):
        gateway.approve(held.id)
    assert bank.effects() == []

    gateway.approve(held.id, by="second-approver")
    assert gateway.settled(held.id)["status"] == "verified"
    [event] = gateway.events(operation=held.id, status="approved")
    assert len(set(event["approvers"])) == 2


def test_each_matching_rule_must_be_met_and_one_refusal_ends_it(gateway, bank, configure, pay):
    configure(TWO_OF_FINANCE, {**HOLD, "approvers": ["legal"]})
    good, bad = pay(1), pay(2)
    for held in (good, bad):
        gateway.approve(held.id)
        assert gateway.approve(held.id, by="second-approver").status == "pending"

    gateway.approve(good.id, by="legal-approver")
    gateway.reject(bad.id, by="legal-approver")

    assert [gateway.settled(each.id)["status"] for each in (good, bad)] == ["verified", "rejected"]
    assert [payment["cents"] for payment in bank.payments()] == [1]


def test_after_escalation_the_other_group_may_decide(gateway, configure, pay):
    rule = {**HOLD, "approvers": ["finance"]}
    configure(
        {**rule, "when": "amount.minor == 1", "escalate": {"after": "1h", "to": ["legal"]}},
        {**rule, "when": "amount.minor == 2", "escalate": {"after": "10ms", "to": ["legal"]}},
    )
    young, old = pay(1), pay(2)
    wait_for(lambda: gateway.events(kind="operation.escalated", operation=old.id))

    with refused("not_found"):
        gateway.approve(young.id, by="legal-approver")
    gateway.approve(old.id, by="legal-approver")
    assert gateway.settled(old.id)["status"] == "verified"


def test_a_delegate_fills_one_seat_and_that_seat_is_filled_once(gateway, configure, pay):
    configure(TWO_OF_FINANCE)
    delegate(gateway, "approver", "legal-approver")
    delegate(gateway, "second-approver", "legal-approver")
    held = pay()

    assert gateway.approve(held.id, by="legal-approver").status == "pending"
    with refused("already_decided"):
        gateway.approve(held.id, by="legal-approver")
    assert gateway.approve(held.id, by="approver").status == "pending"

    gateway.approve(held.id, by="second-approver")
    assert gateway.settled(held.id)["status"] == "verified"
    assert gateway.events(kind="operation.decided", on_behalf_of=gateway.caller("approver").user_id)


def test_a_delegation_never_lets_the_operator_vote(gateway, configure, pay):
    configure({**HOLD, "approvers": ["finance"]})
    gateway.add("both", ["operator", "approver"], ["staff"])
    delegate(gateway, "approver", "both")

    with refused("self_approval"):
        gateway.approve(pay(by=gateway.agent("both")).id, by="both")
    assert gateway.approve(pay().id, by="both").status != "pending"


def test_a_delegation_ends_and_needs_the_approver_role(gateway, configure, pay):
    configure({**HOLD, "approvers": ["finance"]})
    with refused("invalid_arguments"):
        delegate(gateway, "approver", "teammate")
    given = delegate(gateway, "approver", "legal-approver")

    delegations.end(gateway.caller("approver"), given.id)

    with refused("not_found"):
        gateway.approve(pay().id, by="legal-approver")
