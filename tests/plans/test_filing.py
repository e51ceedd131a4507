"""A plan gets no less scrutiny than its steps would get alone."""

import pytest

from approvals.models import Operation, Reservation
from gateway.operations.reports import plans
from tests.gate.rules import ALLOW, HOLD, TWO_OF_FINANCE, refused
from tests.support import bank_server

from .steps import close, limit, note, pay, result_of, statuses, step

BUDGET = {
    "name": "monthly",
    "when": 'tool == "send_payment"',
    "per": "month",
    "by": "operator",
    "limit": {"minor": 1000, "currency": "EUR"},
}


def preview(gateway, plan, by="approver"):
    return plans.preview(gateway.caller(by), gateway.operation(plan.id))


def test_only_a_caller_that_can_write_has_the_tool(gateway, bank, configure, submit):
    configure()
    reader = gateway.agent(classes=["read"])

    assert "submit_plan" in gateway.agent().tools()
    assert "submit_plan" not in reader.tools()
    assert submit(step("get_account"), by=reader).is_error
    assert bank.calls("get_account") == []


@pytest.mark.parametrize(
    ("second", "code"),
    [
        (limit(account="rival-1"), "forbidden"),
        (limit("many"), "invalid_arguments"),
        ({"tool": "bank_nothing"}, "unknown_tool"),
        ({"tool": "bank_find_payments"}, "unknown_tool"),
        ({"tool": "submit_plan"}, "unknown_tool"),
        (close(), "policy_denied"),
        (pay(1001), "budget_exceeded"),
        (limit(counterseal_key="k"), "invalid_arguments"),
        (limit(result_of("later", "/id")), "invalid_arguments"),
        (limit({"$from": "1", "pointer": "id"}), "invalid_arguments"),
        (pay(result_of("1", "/id")), "invalid_arguments"),
    ],
)
def test_one_refusal_refuses_the_whole_and_names_the_step(bank, configure, submit, second, code):
    configure({"when": 'class == "destructive"', "then": "deny"}, ALLOW, budgets=[BUDGET])

    plan = submit(pay(1), {**second, "id": "bad"}, note(id="later"))

    assert (plan.status, plan.code, plan.envelope["executed"]) == ("denied", code, "no")
    assert plan.envelope["reason"].startswith("Step 2 (bad): ")
    assert not Operation.objects.exclude(status="denied").exists()
    assert (bank.effects(), Reservation.objects.count()) == ([], 0)


@pytest.mark.parametrize(
    ("steps", "said"),
    [
        ([], "steps"),
        ([limit(n) for n in range(51)], "at most 50"),
        ([limit(id="a"), note(id="a")], "steps[1].id"),
        (["pay"], "steps[0]"),
    ],
)
def test_a_malformed_plan_is_refused_before_anything_is_read(bank, configure, submit, steps, said):
    configure()

    plan = submit(*steps)

    assert (plan.code, bank.calls()) == ("invalid_arguments", [])
    assert said in plan.envelope["reason"]


def test_a_restricted_destination_must_be_literal(configure, submit):
    configure(contracts={"send_payment": {"restrict": {"to": {"domains": ["roofer.example"]}}}})

    plan = submit(note(id="n"), pay(to=result_of("n", "/id")))

    assert plan.code == "invalid_arguments"
    assert "must be literal" in plan.envelope["reason"]


def test_it_needs_every_demand_of_its_steps(gateway, bank, configure, submit):
    by_legal = {**HOLD, "when": 'tool == "close_account"', "approvers": ["legal"]}
    configure({**TWO_OF_FINANCE, "when": 'tool == "send_payment"'}, by_legal, ALLOW)
    plan = submit(limit(), pay(), close())

    for approver in ("approver", "second-approver"):
        assert gateway.approve(plan.id, approver).status == "pending"
    assert bank.effects() == []

    gateway.approve(plan.id, "legal-approver")
    assert statuses(gateway.settled(plan.id)) == ["verified"] * 3


def test_it_is_as_grave_as_its_gravest_step_and_shows_the_total(gateway, configure, submit):
    configure()

    shown = preview(gateway, submit(limit(), pay(100), pay(250), close()))

    assert (shown["class"], shown["reversibility"]) == ("destructive", "irreversible")
    assert [shown["amount"]] == shown["totals"] == [{"minor": 350, "currency": "EUR"}]


def test_budgets_are_reserved_for_the_sum_and_freed_for_what_did_not_run(
    gateway, bank, configure, submit, agent
):
    configure(budgets=[BUDGET])
    assert submit(pay(600), pay(401)).code == "budget_exceeded"
    plan = submit(pay(600), limit(), pay(400))
    assert agent.call("bank_send_payment", **pay(1)["arguments"]).code == "budget_exceeded"

    bank.fault("set_limit", "error_before")
    gateway.approve(plan.id)
    gateway.settled(plan.id)

    assert submit(pay(401)).code == "budget_exceeded"
    assert submit(pay(399)).status == "pending"


def test_a_step_cannot_be_decided_run_or_cancelled_past_its_plan(
    gateway, bank, configure, submit, agent
):
    configure()
    plan = submit(limit(), pay())
    second = plan.envelope["steps"][1]["operation_id"]

    with refused("closed"):
        gateway.approve(second)
    assert [each["operation_id"] for each in agent.call("list_operations").data["operations"]] == [
        plan.id
    ]
    assert (agent.get(plan.id)["status"], bank.effects()) == ("pending", [])


def test_the_digest_covers_every_step_and_their_order(gateway, bank, configure, submit):
    configure()
    swapped, changed = submit(limit(), pay(1)), submit(limit(6), pay(2))
    first, second = Operation.objects.filter(plan=swapped.id).order_by("position")
    last = Operation.objects.get(plan=changed.id, position=2)

    with gateway.worker.stopped():
        gateway.approve(swapped.id), gateway.approve(changed.id)
        Operation.objects.filter(pk=first.pk).update(position=2)
        Operation.objects.filter(pk=second.pk).update(position=1)
        request = last.payload.request
        last.payload.request = {**request, "arguments": request["arguments"].replace("roofer", "x")}
        last.payload.save()

    assert [gateway.settled(plan.id)["executed"] for plan in (swapped, changed)] == ["no", "no"]
    assert bank.effects() == []


def test_a_step_is_shown_against_what_the_one_before_it_leaves(gateway, configure, submit):
    configure()
    unknown = limit(1, account=result_of("read", "/account"))

    plan = submit(
        limit(5), limit(7), limit(9, account="acme-2"), step("get_account", "read"), unknown
    )
    first, second, other, _, last = preview(gateway, plan)["steps"]

    assert [each["before"] for each in (first, second, other)] == [
        {"limit": 1000},
        {"limit": 5},
        {"limit": 1000},
    ]
    assert [each["step"]["predicted"] for each in (first, second, other)] == [False, True, False]
    assert (last["before"], last["step"]["unread"]) == (None, "not_yet")


def test_an_identical_plan_is_the_same_plan_whatever_its_title(gateway, bank, configure, submit):
    configure()
    plan = submit(limit(), pay())
    assert submit(limit(), pay(), title="Again").id == plan.id
    gateway.approve(plan.id)
    gateway.settled(plan.id)

    again = submit(limit(), pay(), title="Once more")

    assert (again.id, again.envelope["replayed"], len(bank.payments())) == (plan.id, True, 1)


def test_a_key_names_one_plan(configure, submit):
    configure()
    plan = submit(pay(), counterseal_key="k")

    assert submit(pay(), counterseal_key="k").id == plan.id
    assert submit(pay(2), counterseal_key="k").code == "key_conflict"


def test_a_payment_is_not_made_twice_by_moving_it_into_or_out_of_a_plan(
    gateway, bank, configure, submit, agent
):
    configure(ALLOW, contracts={"send_payment": {"class": "write"}})
    alone = agent.call("bank_send_payment", **pay(1)["arguments"])
    gateway.settled(alone.id)
    gateway.settled(submit(pay(2), note()).id)

    into, out_of = submit(limit(), pay(1)), agent.call("bank_send_payment", **pay(2)["arguments"])
    within = submit(pay(3), pay(3))

    assert (into.status, gateway.operation(into.id).duplicate_of_id) == ("pending", alone.id)
    assert out_of.envelope["replayed"]
    assert within.status == "pending"
    assert [payment["cents"] for payment in bank.payments()] == [1, 2]


def test_a_duplicate_step_needs_a_second_person_whatever_the_other_steps_need(
    gateway, bank, configure, submit
):
    gateway.add("solo", roles=["operator", "approver"], groups=["staff"])
    by_oneself = {**HOLD, "when": 'tool == "set_limit"', "self_approval": True}
    configure(by_oneself, ALLOW, contracts={"send_payment": {"class": "write"}})
    plan = submit(pay(), pay(), limit(), by=gateway.agent("solo"))

    assert gateway.approve(plan.id, "solo").status == "pending"
    gateway.approve(plan.id)
    assert gateway.settled(plan.id)["status"] == "verified"


def test_a_step_straight_after_its_twin_is_a_duplicate_though_its_state_is_foreseen(
    configure, submit
):
    configure(ALLOW)

    assert submit(limit(5), limit(5)).status == "pending"
    assert submit(limit(6), limit(7), limit(6)).status != "pending"


def test_a_targets_own_tool_keeps_the_name(gateway, bank, monkeypatch, agent):
    monkeypatch.setitem(bank_server.TOOLS, "submit_plan", bank_server.TOOLS["set_limit"])
    config = bank.configuration()
    target = config["targets"]["bank"]
    target["prefix"], target["tools"]["submit_plan"] = "", target["tools"]["set_limit"]
    gateway.install(config, {"bank-token": bank.token})

    held = agent.call("submit_plan", account="acme-1", limit=3)

    assert [tool["name"] for tool in agent.rpc("tools/list")["tools"]].count("submit_plan") == 1
    assert gateway.operation(held.id).target == "bank"
