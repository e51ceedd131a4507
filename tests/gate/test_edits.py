"""An edit is a new revision through the whole gate."""

import pytest

from gateway.operations.actions import decisions, edits
from tests.gate.rules import ALLOW, HOLD, TWO_OF_FINANCE, refused

CENTS_EDITABLE = {"send_payment": {"editable": ["cents"]}}


@pytest.fixture
def edit(gateway):
    def change(held, by="approver", **changes):
        digest = gateway.operation(held.id).digest
        return edits.edit_and_approve(gateway.caller(by), held.id, digest, changes)

    return change


def test_the_edit_runs_the_agent_is_told_and_its_retry_joins(gateway, bank, configure, pay, edit):
    configure(contracts=CENTS_EDITABLE)
    held = pay(900, counterseal_key="k")

    edit(held, cents=90)

    told = gateway.settled(held.id)
    assert (told["status"], told["edited"]["changed"]) == ("verified", ["cents"])
    assert told["edited"]["arguments"]["cents"] == 90
    assert {pay(900).id, pay(90).id, pay(900, counterseal_key="k").id} == {held.id}
    assert [payment["cents"] for payment in bank.payments()] == [90]


def test_earlier_votes_and_the_old_digest_are_void(gateway, bank, configure, pay, edit):
    configure(TWO_OF_FINANCE, contracts=CENTS_EDITABLE)
    held = pay(900)
    old = gateway.approve(held.id, by="second-approver").digest

    assert edit(held, cents=90).status == "pending"

    with refused("wrong_digest"):
        decisions.decide(gateway.caller("second-approver"), held.id, "approve", old)
    assert bank.effects() == []


def test_an_editor_who_goes_beyond_editable_is_an_author_for_good(
    gateway, bank, configure, pay, edit
):
    configure(contracts=CENTS_EDITABLE)
    held = pay()

    assert edit(held, to="a friend").status == "pending"

    with refused("self_approval"):
        gateway.approve(held.id)
    with refused("self_approval"):
        edit(held, cents=5)
    assert bank.effects() == []
    gateway.approve(held.id, by="second-approver")
    assert gateway.settled(held.id)["status"] == "verified"


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"account": "globex-1"}, "forbidden"),
        ({"cents": 666}, "policy_denied"),
        ({"cents": 5000}, "budget_exceeded"),
        ({"reference": "mine"}, "invalid_arguments"),
        ({"cents": 100}, "invalid_arguments"),
    ],
)
def test_an_edit_cannot_escape_the_gate(gateway, configure, pay, edit, changes, code):
    cap = {"name": "cap", "when": "true", "per": "month", "by": "operator"}
    configure(
        {"when": "amount.minor == 666", "then": "deny"},
        budgets=[{**cap, "limit": {"minor": 1000, "currency": "EUR"}}],
    )
    held = pay(100)
    before = gateway.operation(held.id).digest

    with refused(code):
        edit(held, **changes)

    after = gateway.operation(held.id)
    assert (after.status, after.digest, after.reservations.get().quantity) == (
        "pending",
        before,
        100,
    )
    assert gateway.events(kind="refused", what="edit", code=code)


def test_an_edit_into_a_stricter_rule_gets_its_demands(gateway, configure, pay, edit):
    configure({**TWO_OF_FINANCE, "when": "amount.minor > 500"}, contracts=CENTS_EDITABLE)

    edited = edit(pay(100), cents=900)

    assert (edited.status, edited.demands[0]["quorum"]) == ("pending", 2)


def test_an_editor_does_not_approve_a_state_that_they_have_not_seen(
    bank, configure, set_limit, edit
):
    configure(ALLOW, {**HOLD, "when": "args.limit > 10"})
    held = set_limit(50)
    bank.change_limit("acme-1", 77)

    edited = edit(held, limit=5)

    assert (edited.status, edited.payload.before) == ("pending", {"limit": 77})
    assert bank.effects() == []


def test_an_edit_made_as_a_write_makes_an_author_once_the_class_rises(
    gateway, bank, configure, pay, edit
):
    by_amount = '${{ args.cents > 500 ? "operate" : "write" }}'
    configure(contracts={"send_payment": {"editable": ["cents"], "class": by_amount}})
    held = pay(100)
    digest = gateway.operation(held.id).digest
    edits.edit(gateway.caller("approver"), held.id, digest, {"to": "a friend"})

    assert edit(held, cents=900).klass == "operate"

    with refused("self_approval"):
        gateway.approve(held.id)
    assert bank.effects() == []
