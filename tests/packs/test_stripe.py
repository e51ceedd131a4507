"""The Stripe pack through the gateway, against the stand-in."""

import threading

import pytest

from gateway.operations.actions import edits, recheck
from gateway.packs.stripe.money import Money
from gateway.policy.refusals import Refusal
from tests.http_targets.steps import CLASSES, approved, payload, undo
from tests.support.stripe import ADDRESS, KEY, VERSION, Stripe, error
from tests.support.waiting import wait_for


@pytest.fixture
def stripe():
    with Stripe() as running:
        yield running


def connect(gateway, stripe, *, resources=("*",), budgets=(), **settings):
    grant = {"to": "group:staff", "target": "stripe", "classes": CLASSES, "resources": resources}
    targets = {"stripe": stripe.target(**settings)}
    gateway.install({"targets": targets, "grants": [grant], "budgets": budgets}, {"key": KEY})
    return gateway.agent()


@pytest.fixture
def agent(gateway, stripe):
    return connect(gateway, stripe)


def refund(agent, charge="ch_order", **body):
    return agent.call("stripe_create_refund", body={"charge": charge, **body})


def pay_out(agent, amount=20_000, currency="eur", **body):
    return agent.call("stripe_create_payout", body={"amount": amount, "currency": currency, **body})


def amount_of(gateway, held):
    operation = gateway.operation(held.id)
    return operation.amount_minor, operation.currency


def lose_replies(stripe, count):
    stripe.lose_reply_to = lambda seen: seen.method != "GET" and len(stripe.writes) <= count


def test_a_partial_refund_is_shown_sent_with_its_key_and_verified(gateway, agent, stripe):
    held = refund(agent, amount=1250, metadata={"ticket": "T-7"})
    card = payload(gateway, held).card

    assert (card["summary"], stripe.writes) == ("Refund 12.50 EUR of ch_order", [])
    assert card["consequence"].endswith("You keep 37.50 EUR of the 50.00 EUR paid.")
    assert approved(gateway, held)["status"] == "verified"
    [sent], [made] = stripe.writes, stripe.all("refund")
    assert (sent.headers["idempotency-key"], sent.headers["stripe-version"]) == (held.id, VERSION)
    assert made["amount"] == 1250
    assert made["metadata"] == {"ticket": "T-7", "counterseal_operation": held.id}


def test_a_refund_with_no_amount_is_for_what_was_shown_as_left(gateway, agent, stripe):
    stripe.things["ch_order"]["amount_refunded"] = 2000
    held = refund(agent)

    assert amount_of(gateway, held) == (3000, "EUR")
    assert "20.00 EUR was refunded before" in payload(gateway, held).card["consequence"]
    assert approved(gateway, held)["status"] == "verified"
    assert b"amount=3000" in stripe.writes[0].data


def test_a_second_refund_that_waited_beside_the_first_is_not_sent(gateway, agent, stripe):
    first, second = refund(agent, amount=1000), refund(agent, amount=1000, reason="duplicate")

    assert approved(gateway, first)["status"] == "verified"
    assert approved(gateway, second)["status"] == "stale"
    assert stripe.refunded == [1000]


def test_a_retry_is_no_new_refund_even_after_the_charge_has_changed(gateway, agent, stripe):
    first = refund(agent, amount=1000)
    approved(gateway, first)
    approved(gateway, refund(agent, amount=500))

    assert refund(agent, amount=1000).id == first.id
    assert stripe.refunded == [1000, 500]


def test_a_lost_reply_is_asked_for_again_under_the_same_key(gateway, agent, stripe):
    lose_replies(stripe, 2)

    assert approved(gateway, refund(agent))["status"] == "verified"
    assert (len(stripe.writes), stripe.refunded) == (3, [5000])


def test_a_try_that_meets_the_first_still_at_work_waits_for_it(gateway, stripe):
    agent, go_on = connect(gateway, stripe, timeout="500ms"), threading.Event()
    stripe.meanwhile = lambda made: go_on.wait(60) and None
    held = refund(agent, amount=1000)
    gateway.approve(held.id)

    wait_for(lambda: len(stripe.writes) > 1)
    go_on.set()

    assert gateway.settled(held.id, "verified")
    assert stripe.refunded == [1000]


def test_a_500_that_stripe_keeps_is_settled_by_the_mark(gateway, agent, stripe):
    def fail_and_bury(made):
        for number in range(120):
            other = {"charge": "ch_order", "amount": 1, "currency": "eur", "status": "succeeded"}
            stripe.add("refund", f"re_other{number}", **other)
        return error(500, None, "api_error")

    stripe.meanwhile = fail_and_bury

    assert approved(gateway, refund(agent, amount=1000), "verified")
    assert stripe.refunded.count(1000) == 1


@pytest.mark.parametrize(("ends", "status"), [("succeeded", "verified"), ("failed", "mismatch")])
def test_a_pending_refund_is_not_done_until_stripe_says_so(gateway, agent, stripe, ends, status):
    stripe.refund_status = "pending"
    held = refund(agent, amount=1000)
    gateway.approve(held.id)
    wait_for(lambda: gateway.operation(held.id).reads > 7)
    assert agent.get(held.id)["status"] == "verifying"

    stripe.end_refund(ends)

    assert gateway.settled(held.id)["status"] == status
    assert stripe.refunded == [1000]


@pytest.mark.parametrize(
    "wrong", [{"amount": 999}, {"currency": "usd"}, {"charge": "ch_2"}, {"status": "on_hold"}]
)
def test_another_refund_than_the_one_approved_is_a_mismatch(gateway, agent, stripe, wrong):
    stripe.meanwhile = lambda made: stripe.things[made["id"]].update(wrong)

    assert approved(gateway, refund(agent, amount=1000))["status"] == "mismatch"


def test_more_than_is_left_is_said_and_fails(gateway, agent, stripe):
    held = refund(agent, amount=5001)

    assert "Stripe should refuse this" in payload(gateway, held).card["consequence"]
    assert approved(gateway, held)["status"] == "failed"
    assert stripe.refunded == []


def test_an_amount_as_text_or_null_is_held_with_what_would_be_refunded(gateway, stripe):
    agent = connect(gateway, stripe)
    stripe.add_charge("ch_small", 900, "eur")

    held = [refund(agent, "ch_small", amount=amount) for amount in ("250", None)]

    assert [each.status for each in held] == ["pending", "pending"]
    assert [gateway.operation(each.id).amount_minor for each in held] == [250, 900]


def test_what_the_page_could_not_show_is_refused(gateway, stripe):
    agent = connect(gateway, stripe, resources=["charges/ch_o*", "customers/*", "payouts"])
    stripe.add_charge("ch_theirs", 900, "eur")
    refused = [
        refund(agent, amount=0),
        refund(agent, amount=10.5),
        refund(agent, amount="10.00"),
        refund(agent, amount="1,000"),
        refund(agent, "ch_order/../ch_theirs"),
        refund(agent, payment_intent="pi_theirs"),
        refund(agent, reverse_transfer=True),
        refund(agent, metadata={"counterseal_operation": "op_other"}),
        refund(agent, metadata={"a]&amount=[": "1"}),
        pay_out(agent, 1045, "HUF"),
        pay_out(agent, 550, "isk"),
        pay_out(agent, -100),
        *(
            agent.call("stripe_update_customer", customer="cus_ada", body=body)
            for body in ({}, {"balance": -9000}, {"address": {"city": "Bonn"}}, {"metadata": {}})
        ),
    ]

    assert [each.code for each in refused] == ["invalid_arguments"] * len(refused)
    assert refund(agent, "ch_theirs").code == "forbidden"
    assert stripe.seen == []
    assert "no such charge" in refund(agent, "ch_other").text


@pytest.mark.parametrize(
    ("units", "currency", "text", "minor"),
    [
        (123456, "usd", "1,234.56 USD", 123456),
        (500, "jpy", "500 JPY", 500),
        (5120, "kwd", "5.120 KWD", 5120),
        (500, "isk", "5 ISK", 5),
        (4010, "isk", "40.10 ISK", 41),
        (500, "ugx", "5 UGX", 5),
        (500, "mga", "500 MGA", 500),
        (80045, "twd", "800.45 TWD", 80045),
        (104500, "huf", "1,045.00 HUF", 1045),
    ],
)
def test_stripes_units_are_read_by_its_own_rules(units, currency, text, minor):
    money = Money.of(units, currency)

    assert (str(money), money.minor, Money.parse(text)) == (text, minor, money)


def test_refunds_and_payouts_draw_on_a_budget_in_the_currencys_own_units(gateway, stripe):
    limit = {"minor": 1000, "currency": "ISK"}
    budget = {"name": "daily", "when": "amount != null", "limit": limit, "per": "day"}
    agent = connect(gateway, stripe, budgets=[budget | {"by": "operator"}])
    stripe.add_charge("ch_krona", 70_000, "isk")

    held = refund(agent, "ch_krona")

    assert amount_of(gateway, held) == (700, "ISK")
    assert pay_out(agent, 30_100, "isk").code == "budget_exceeded"
    assert pay_out(agent, 30_000, "ISK").status == "pending"
    assert approved(gateway, held)["status"] == "verified"
    assert stripe.refunded == [70_000]


def test_a_payout_on_its_way_is_verified_only_once_it_is_paid(gateway, stripe):
    agent = connect(gateway, stripe, tools={"create_payout": {"verify_for": "300ms"}})
    held = pay_out(agent, destination="ba_main")
    assert payload(gateway, held).card["summary"] == "Pay out 200.00 EUR to ba_main"
    stripe.available["eur"] += 1  # A sale is no reason to ask again.
    lose_replies(stripe, 1)

    ended = approved(gateway, held)

    assert (ended["status"], ended["code"]) == ("unverified", "not_finished")
    [made] = stripe.all("payout")
    made["status"] = "paid"
    recheck.recheck(gateway.caller("approver"), held.id)
    assert gateway.operation(held.id).status == "verified"
    assert stripe.available["eur"] == 80_001


def test_a_payout_that_fails_or_goes_elsewhere_is_not_verified(gateway, stripe):
    agent = connect(gateway, stripe, tools={"create_payout": {"verify_for": "300ms"}})
    assert approved(gateway, pay_out(agent, 100_001))["status"] == "failed"
    stripe.payout_status = "failed"
    assert approved(gateway, pay_out(agent))["status"] == "mismatch"

    stripe.payout_status = "paid"
    stripe.meanwhile = lambda made: stripe.things[made["id"]].update(destination="ba_other")
    assert approved(gateway, pay_out(agent, destination="ba_main"))["status"] == "mismatch"


def test_a_subscription_is_cancelled_later_and_undone_or_now_and_once(gateway, agent, stripe):
    team, body = stripe.things["sub_team"], {"cancel_at_period_end": True}
    later = agent.call("stripe_update_subscription", subscription="sub_team", body=body)
    assert approved(gateway, later)["status"] == "verified" and team["cancel_at_period_end"]
    assert approved(gateway, undo(gateway, later))["status"] == "verified"
    assert (team["status"], team["cancel_at_period_end"]) == ("active", False)

    now = agent.call("stripe_cancel_subscription", subscription="sub_team")
    assert gateway.operation(now.id).klass == "destructive"
    assert payload(gateway, now).before["items"] == ["Team: 3 at 12.00 EUR a month"]
    lose_replies(stripe, 3)
    assert approved(gateway, now, "verified")
    assert (team["status"], len(stripe.writes)) == ("canceled", 3)


def test_a_customer_is_updated_and_restored(gateway, agent, stripe):
    ada = stripe.things["cus_ada"]
    address = dict.fromkeys(ADDRESS, "") | {"line1": "Königstraße 1 & 2", "country": "DE"}
    body = {"email": "", "phone": "+49 1", "address": address, "metadata": {"tier": "", "a b": "c"}}
    held = agent.call("stripe_update_customer", customer="cus_ada", body=body)

    assert gateway.operation(held.id).klass == "operate"
    assert approved(gateway, held)["status"] == "verified"
    assert (ada["email"], ada["phone"], ada["metadata"]) == (None, "+49 1", {"a b": "c"})
    assert ada["address"]["line1"] == "Königstraße 1 & 2"
    assert approved(gateway, undo(gateway, held))["status"] == "verified"
    assert (ada["email"], ada["phone"]) == ("ada@example.com", None)
    assert (ada["metadata"], ada["address"]["line1"]) == ({"tier": "gold"}, None)


def test_a_deleted_customer_does_not_pass_for_one_whose_field_is_cleared(gateway, agent, stripe):
    def delete(made):
        stripe.things["cus_ada"] = {"id": "cus_ada", "object": "customer", "deleted": True}

    stripe.meanwhile = delete
    held = agent.call("stripe_update_customer", customer="cus_ada", body={"name": ""})

    assert approved(gateway, held)["status"] == "mismatch"


def test_a_raw_refund_is_the_same_call(gateway, stripe):
    agent, body = connect(gateway, stripe, raw=True), {"charge": "ch_order", "amount": 1000}

    raw = agent.call("stripe_request", method="POST", path="/v1/refunds", body=body)

    assert (raw.id, amount_of(gateway, raw)) == (refund(agent, amount=1000).id, (1000, "EUR"))


def edited_and_approved(gateway, held, **body):
    operation = gateway.operation(held.id)
    changes = {"body": operation.payload.request["asked"]["body"] | body}
    return edits.edit_and_approve(gateway.caller("approver"), held.id, operation.digest, changes)


def test_an_approver_may_change_how_much_but_not_alone_who_gets_it(gateway, agent, stripe):
    gateway.add("second", roles=["approver"], groups=["finance"])
    lowered = edited_and_approved(gateway, refund(agent, amount=1000), amount=400)
    assert gateway.settled(lowered.id)["status"] == "verified"
    assert (stripe.refunded, amount_of(gateway, lowered)) == ([400], (400, "EUR"))

    diverted = edited_and_approved(
        gateway, pay_out(agent, destination="ba_main"), destination="ba_other"
    )
    mail = agent.call("stripe_update_customer", customer="cus_ada", body={"email": "a@b.example"})
    readdressed = edited_and_approved(gateway, mail, email="c@d.example")
    assert (diverted.status, readdressed.status) == ("pending", "pending")

    stripe.add_charge("ch_theirs", 900, "eur")
    with pytest.raises(Refusal, match="another resource"):
        edited_and_approved(gateway, refund(agent, amount=100), charge="ch_theirs")


def test_a_plan_refunds_several_charges_but_each_only_once(gateway, agent, stripe):
    def plan(*charges):
        bodies = [{"charge": each, "amount": 100 + n} for n, each in enumerate(charges)]
        steps = [{"tool": "stripe_create_refund", "arguments": {"body": body}} for body in bodies]
        return agent.call("submit_plan", title="Refunds", steps=steps)

    stripe.add_charge("ch_other", 900, "eur")

    assert plan("ch_order", "ch_other", "ch_order").code == "invalid_arguments"
    assert approved(gateway, plan("ch_order", "ch_other"))["status"] == "verified"
    assert stripe.refunded == [100, 101]
