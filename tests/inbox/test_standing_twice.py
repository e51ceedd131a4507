"""Standing approvals and delegations that repeat or overlap another."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from approvals import bounds
from approvals.models import Delegation, StandingApproval
from gateway.operations.actions import standing

from .steps import at, pay
from .test_pages import text


def day(ahead):
    return str(timezone.localdate() + timedelta(days=ahead))


@pytest.fixture
def give(gateway):
    """Posts the form, with a range for the cents, and gives the page that follows."""

    def post(held, low=1, high=500, by="approver", **more):
        form = {"digest": gateway.operation(held.id).digest, "until": day(2), "max_uses": 2}
        form |= {"total": "20000", "a2": "range", "a2_min": low, "a2_max": high, **more}
        response = gateway.client(by).post(at(held) + "standing/", form, follow=True)
        assert response.status_code == 200, text(response)
        return text(response)

    return post


def test_the_same_terms_again_show_the_first_and_do_not_double_the_limit(bank, agent, give):
    held, other = pay(agent, 100), pay(agent, 101)
    assert "is in force in default" in give(held)

    for page in (give(held), give(other, by="second-approver")):
        assert "no second one was made" in page and "0 of 2" in page

    assert [pay(agent, n).status for n in (1, 2, 3)] == ["verified", "verified", "pending"]
    assert (StandingApproval.objects.count(), len(bank.payments())) == (1, 2)
    assert "too little left" in give(held)
    assert "is in force" in give(other), "the same terms on a later request renew it"


def test_of_many_at_one_moment_one_is_made(gateway, agent):
    held, caller = gateway.operation(pay(agent, 100).id), gateway.caller("approver")
    terms = {"max_uses": 1, "max_amount_minor": 100, "until": timezone.now() + timedelta(days=1)}

    def propose(_):
        try:
            return standing.propose(caller, held.id, digest=held.digest, within={}, **terms).pk
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as threads:
        assert len(set(threads.map(propose, range(6)))) == 1
    assert len(gateway.events(kind="standing.endorsed")) == 1


def test_the_same_terms_from_a_second_approver_endorse_the_first(agent, give):
    held = pay(agent, 600_000)
    give(held)
    assert "waits for others" in give(held)

    assert "is in force" in give(held, by="second-approver")
    assert StandingApproval.objects.get().status == "active"


def test_an_overlap_is_named_before_after_and_on_revoking(gateway, agent, give):
    held, client = pay(agent, 100), gateway.client("approver")
    assert "overlap" not in text(client.get(at(held) + "standing/")) + give(held, 1, 500)
    first = StandingApproval.objects.get()

    form = text(client.get(at(held) + "standing/"))
    assert "may overlap" in form and "cents from 1 to 500" in form and "Workspace default" in form
    assert "overlap" not in give(held, 900, 999)
    assert "It overlaps 1 other standing approval" in give(held, 500, 600)
    assert text(client.get("/standing/")).count("It overlaps another.") == 2

    revoked = text(client.post(f"/standing/{first.pk}/revoke/", follow=True))
    assert "is revoked in default" in revoked and "1 other standing approval still" in revoked
    assert "It overlaps another." not in revoked
    assert (pay(agent, 500).status, pay(agent, 499).status) == ("verified", "pending")


@pytest.mark.parametrize(
    ("one", "other", "overlaps"),
    [
        ({"a": {"equals": 5}}, {"a": {"min": 5, "max": 9}}, True),
        ({"a": {"equals": "5"}}, {"a": {"min": 5, "max": 9}}, False),
        ({"a": {"equals": True}}, {"a": {"equals": 1}}, False),
        ({"a": {"one_of": ["x", "y"]}}, {"a": {"one_of": ["y"]}}, True),
        ({"a": {"any": True}}, {"a": {"equals": None}}, True),
        ({"a": {"any": True}}, {}, True),
        ({"a": {"equals": 1}}, {}, False),
    ],
)
def test_bounds_overlap_where_some_call_fits_both(one, other, overlaps):
    assert bounds.overlap(one, other) == bounds.overlap(other, one) == overlaps


@pytest.mark.parametrize(
    ("terms", "used_up"),
    [
        ({"total": "3.00"}, True),
        ({"total": "3.50", "low": 51}, True),
        ({"total": "3.50", "low": 50}, False),
        ({"total": "3.50", "a2": "any"}, False),
    ],
)
def test_one_with_too_little_money_left_is_used_up(gateway, agent, give, terms, used_up):
    give(pay(agent, 100), **terms)
    assert pay(agent, 300).status == "verified"

    page = text(gateway.client("approver").get("/standing/"))

    assert ("Used up" in page, "In force" in page) == (used_up, not used_up)
    assert pay(agent, terms.get("low", 1)).status == ("pending" if used_up else "verified")


def test_a_delegation_is_made_once_and_an_overlap_is_named(gateway):
    def send(first, last):
        form = {"to": gateway.caller("legal-approver").user_id, "first": first, "last": last}
        return text(gateway.client("approver").post("/delegation/", form, follow=True))

    assert "is recorded in default" in send(day(0), day(5))
    assert "already delegated" in send(day(0), day(5))
    first = Delegation.objects.get()
    assert len(gateway.events(kind="delegation.given")) == 1

    assert "Overlaps another" in send(day(3), day(9))
    ended = text(gateway.client("approver").post(f"/delegation/{first.pk}/end/", follow=True))
    assert "legal-approver still stands in" in ended
