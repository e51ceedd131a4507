from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db.models import F

from approvals.models import Reservation
from gateway.operations.reports import review_context


def budget(**changes):
    limit = {"minor": 1000, "currency": "EUR"}
    base = {"name": "cap", "when": 'class == "operate"', "limit": limit}
    return [{**base, "per": "month", "by": "operator", **changes}]


def test_twenty_concurrent_requests_cannot_overspend(configure, pay):
    configure(budgets=budget())

    with ThreadPoolExecutor(20) as threads:
        codes = [reply.code for reply in threads.map(lambda n: pay(300, to=f"s{n}"), range(20))]

    assert (codes.count(None), codes.count("budget_exceeded")) == (3, 17)


def test_it_is_released_if_nothing_ran_and_kept_while_unknown(gateway, bank, configure, pay):
    configure(budgets=budget())
    first = pay(1000)
    assert pay(1, tool="pay_once").code == "budget_exceeded"
    gateway.reject(first.id)

    second = pay(999)
    [balance] = review_context.of(gateway.caller("approver"), gateway.operation(second.id)).budgets
    assert (balance.limit, balance.left) == (1000, 1)
    bank.fault("send_payment", "drop_request")
    gateway.approve(second.id)
    gateway.settled(second.id, "unknown")

    assert pay(2).code == "budget_exceeded"


@pytest.mark.parametrize(
    ("by", "shared_with_teammate", "shared_with_other_agent"),
    [("operator", False, True), ("agent", True, False), ("workspace", True, True)],
)
def test_who_shares_a_budget(
    gateway, configure, pay, by, shared_with_teammate, shared_with_other_agent
):
    configure(budgets=budget(by=by))
    pay(1000)

    assert bool(pay(2, by=gateway.agent("teammate")).code) == shared_with_teammate
    assert bool(pay(3, by=gateway.agent(agent="other")).code) == shared_with_other_agent


def test_a_new_period_starts_empty(configure, pay):
    configure(budgets=budget())
    pay(1000)
    Reservation.objects.update(made_at=F("made_at") - timedelta(days=32))

    assert pay(999).status == "pending"


def test_another_currency_or_no_amount_is_refused(configure, pay, set_limit):
    dollars = {"amount": {"minor": "${{ args.cents }}", "currency": "USD"}}
    configure(budgets=budget(when="true"), contracts={"send_payment": dollars})

    assert pay(1).code == set_limit().code == "budget_exceeded"


@pytest.mark.parametrize(
    ("currency", "left"),
    [
        ("EUR", "€10.00"),
        ("JPY", "¥1,000"),
        ("KWD", "KWD1.000"),
        ("PTS", "1,000 minor units of PTS"),
    ],
)
def test_a_refusal_says_what_is_left_as_people_read_it(configure, pay, currency, left):
    configure(
        budgets=budget(limit={"minor": 1000, "currency": currency}),
        contracts={
            "send_payment": {"amount": {"minor": "${{ args.cents }}", "currency": currency}}
        },
    )

    assert f"has {left} left this month" in pay(1001).envelope["reason"]


def test_a_count_covers_reads_too(bank, configure, agent):
    configure(budgets=budget(when="true", limit={"count": 2}))

    replies = [agent.call("bank_get_account", account=f"acme-{n}") for n in range(3)]

    assert [reply.code for reply in replies] == [None, None, "budget_exceeded"]
    assert (replies[0].data["limit"], len(bank.calls())) == (1000, 2)


def test_a_counted_read_is_never_an_old_answer(gateway, bank, configure, agent):
    configure(budgets=budget(when="true", limit={"count": 9}))
    agent.call("bank_get_account", account="acme-1")
    bank.change_limit("acme-1", 7)

    for reader in (agent, gateway.agent(agent="other")):
        assert reader.call("bank_get_account", account="acme-1").data["limit"] == 7
