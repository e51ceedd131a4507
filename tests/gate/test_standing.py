"""Standing approvals."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.models import Handle, StandingApproval
from gateway.operations.actions import standing
from tests.gate.rules import TWO_OF_FINANCE, refused


@pytest.fixture
def propose(gateway):
    def on(held, by="approver", **terms):
        defaults = {
            "digest": gateway.operation(held.id).digest,
            "within": {"cents": {"min": 1, "max": 500}},
            "max_uses": 100,
            "max_amount_minor": 100_000,
            "until": timezone.now() + timedelta(days=1),
        }
        return standing.propose(gateway.caller(by), held.id, **{**defaults, **terms})

    return on


def test_a_call_within_bounds_runs_with_a_handle_and_is_named_in_the_audit(
    gateway, bank, configure, pay, propose
):
    configure()
    approval = propose(pay(100))

    used = pay(200)

    assert (used.is_error, used.status) == (False, "verified")
    assert Handle.objects.get(pk=used.id).used_at
    [event] = gateway.events(operation=used.id, status="approved")
    assert event["standing"] == approval.id
    assert event["approvers"] == [gateway.caller("approver").user_id]
    assert [payment["cents"] for payment in bank.payments()] == [200]


def test_anything_outside_its_terms_waits_for_a_person(gateway, bank, configure, pay, propose):
    configure({**TWO_OF_FINANCE, "when": "amount.minor == 444"})
    first = pay(100)
    propose(first)

    outside = [
        pay(501),
        pay(200, to="stranger"),
        pay(200, account="acme-2"),
        pay(200, tool="pay_once"),
        pay(201, by=gateway.agent("teammate")),
        pay(202, by=gateway.agent(agent="other")),
        pay(444),
        pay(100, counterseal_key="a possible duplicate"),
    ]

    assert {reply.status for reply in outside} == {"pending"}
    assert bank.effects() == []


@pytest.mark.parametrize("terms", [{"max_uses": 3}, {"max_amount_minor": 1000}])
def test_twenty_concurrent_requests_cannot_overspend_it(
    gateway, bank, configure, pay, propose, terms
):
    configure()
    propose(pay(100), **terms)

    with ThreadPoolExecutor(20) as threads:
        statuses = [reply.status for reply in threads.map(pay, range(301, 321))]

    assert (statuses.count("verified"), statuses.count("pending")) == (3, 17)
    assert len(bank.payments()) == 3


def test_it_needs_the_same_quorum(gateway, configure, pay, propose):
    configure(TWO_OF_FINANCE)
    proposal = propose(pay(100))
    with refused("already_decided"):
        standing.endorse(gateway.caller("approver"), proposal.id)
    assert pay(200).status == "pending"

    standing.endorse(gateway.caller("second-approver"), proposal.id)

    assert pay(300).status == "verified"


def test_never_for_destructive_and_never_by_the_operator(configure, agent, pay, propose):
    configure()

    with refused("forbidden"):
        propose(
            agent.call("bank_close_account", account="acme-1"), within={}, max_amount_minor=None
        )
    with refused("forbidden"):
        propose(pay(), by="operator")


@pytest.mark.parametrize("end", ["revoked", "expired", "contract"])
def test_it_ends(gateway, bank, configure, pay, propose, end):
    configure()
    approval = propose(pay(100))

    if end == "revoked":
        standing.revoke(gateway.caller("admin"), approval.id)
    elif end == "expired":
        StandingApproval.objects.update(until=timezone.now())
    else:
        configure(contracts={"send_payment": {"consequence": "Changed."}})
        configure()

    assert (pay(200).status, bank.effects()) == ("pending", [])


def test_a_proposal_cannot_be_endorsed_after_its_request_was_rejected(
    gateway, bank, configure, pay, propose
):
    configure(TWO_OF_FINANCE)
    held = pay(100)
    proposal = propose(held)
    gateway.reject(held.id)

    with refused("closed"):
        standing.endorse(gateway.caller("second-approver"), proposal.id)

    assert pay(200).status == "pending"
    assert bank.effects() == []
