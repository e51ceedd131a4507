"""Steps run in order, each once; and a plan that stops says what ran."""

import pytest

from gateway.identity import people
from gateway.oauth import forgetting
from gateway.operations.actions import decisions, settle, undo
from gateway.operations.control import retention, revocation
from gateway.operations.reports import receipts
from gateway.operations.upstream import pinning
from tests.gate.rules import ALLOW, BY_REQUESTER, HOLD, pass_the_deadline, refused
from tests.support.waiting import wait_for

from .steps import close, inverses, limit, note, pay, result_of, statuses, step


def test_one_decision_runs_every_step_in_order(gateway, bank, configure, submit, agent):
    configure()
    plan = submit(limit(5), pay(), limit(7), note(), close())
    assert (statuses(plan.envelope), bank.effects()) == (["planned"] * 5, [])

    gateway.approve(plan.id)
    done = gateway.settled(plan.id)

    assert (done["status"], done["executed"], statuses(done)) == (
        "verified",
        "yes",
        ["verified"] * 5,
    )
    assert [each.get("limit") or each.get("cents") for each in bank.effects()] == [
        *(5, 100, 7, None, None)
    ]
    assert bank.is_closed("acme-1")
    assert agent.get(plan.id)["steps"] == done["steps"]


def test_allowed_steps_need_nobody(gateway, bank, configure, submit):
    configure(ALLOW)

    done = gateway.settled(submit(limit(5), limit(7), note()).id)

    assert (done["status"], bank.limit("acme-1"), len(bank.effects())) == ("verified", 7, 3)


def test_a_step_that_cannot_be_read_back_leaves_the_plan_unverified(configure, run):
    configure(contracts={"create_note": {"confirm": None, "expect": None}})

    done = run(limit(), note())

    assert (done["status"], statuses(done)) == ("unverified", ["verified", "unverified"])


def test_if_anything_shown_has_moved_nothing_runs(gateway, bank, configure, submit):
    configure()
    plan = submit(pay(), limit(account="acme-2"))
    bank.change_limit("acme-2", 3)

    gateway.approve(plan.id)
    done = gateway.settled(plan.id)

    assert (done["status"], done["executed"], bank.effects()) == ("stale", "no", [])
    assert "step 2" in done["reason"]


@pytest.mark.parametrize("second", [limit(7), limit(7, account="acme-2")])
def test_a_change_while_it_runs_stops_it_at_that_step(gateway, bank, configure, submit, second):
    configure()
    bank.fault("send_payment", "hang_after")
    plan = submit(limit(5), pay(account="acme-3"), second, note())
    gateway.approve(plan.id)
    bank.wait_until_hanging()

    bank.change_limit(second["arguments"]["account"], 3)
    bank.release()
    done = gateway.settled(plan.id)

    assert (done["status"], done["executed"]) == ("stopped", "partly")
    assert statuses(done) == ["verified", "verified", "stale", "cancelled"]
    assert (bank.limit(second["arguments"]["account"]), len(bank.effects())) == (3, 2)


@pytest.mark.parametrize(
    ("fault", "status", "ran"),
    [("error_before", "failed", "Ran: step 1. Not run: steps 2, 3."), ("do_other", "mismatch", "")],
)
def test_a_failure_or_a_mismatch_stops_it(bank, configure, run, fault, status, ran):
    configure()
    bank.fault("set_limit", fault)

    done = run(pay(), limit(), note())

    assert (done["status"], done["executed"]) == ("stopped", "partly")
    assert statuses(done) == ["verified", status, "cancelled"]
    assert done["reason"].endswith(ran or "Ran: steps 1, 2. Not run: step 3.")
    assert bank.calls("create_note") == []


def test_a_plan_whose_first_step_fails_changed_nothing(bank, configure, run):
    configure()
    bank.fault("set_limit", "error_before")

    done = run(limit(), pay())

    assert (done["status"], done["executed"], bank.effects()) == ("failed", "no", [])


def test_a_lost_reply_is_read_back_and_not_sent_again(gateway, bank, configure, submit):
    configure()
    bank.fault("send_payment", "drop_reply")
    plan = submit(pay(), limit())

    gateway.approve(plan.id)

    assert statuses(gateway.settled(plan.id, "verified")) == ["verified", "verified"]
    assert len(bank.calls("send_payment")) == 1


@pytest.mark.parametrize(
    ("ran", "ends", "steps"),
    [(True, "unverified", 3), (False, "stopped", 1)],
)
def test_an_unknown_step_waits_until_it_is_settled(
    gateway, bank, configure, submit, ran, ends, steps
):
    configure(contracts={"create_note": {"confirm": None, "expect": None}})
    bank.fault("create_note", "drop_reply" if ran else "drop_request")
    plan = submit(limit(), note(), pay())
    gateway.approve(plan.id)

    waiting = gateway.settled(plan.id, "unknown")
    assert statuses(waiting) == ["verified", "unknown", "planned"]
    assert (waiting["executed"], bank.payments()) == ("unknown", [])

    settle.settle(gateway.caller("approver"), plan.id, ran=ran, note="Looked it up")
    gateway.settled(plan.id, ends)
    assert (len(bank.effects()), len(bank.calls("create_note"))) == (steps, 1)


def test_a_step_takes_a_value_from_an_earlier_result(bank, configure, run):
    configure()
    bank.change_limit("acme-2", 77)

    done = run(
        step("get_account", "old", account="acme-2"),
        limit(result_of("old", "/limit")),
        note(result_of("old", "/account")),
    )

    assert done["status"] == "verified", done
    assert (bank.limit("acme-1"), bank.effects("create_note")[0]["text"]) == (77, "acme-2")


@pytest.mark.parametrize(
    ("rule", "pointer", "code"),
    [
        ({"then": "deny"}, "/limit", "policy_denied"),
        ({"then": "approve", "approvers": ["legal"]}, "/limit", "rules_changed"),
        (HOLD, "/nothing", "invalid_arguments"),
        (HOLD, "/account", "invalid_arguments"),
    ],
)
def test_the_real_value_passes_the_gate(bank, configure, run, rule, pointer, code):
    configure({**rule, "when": 'tool == "set_limit" && args.limit > 500'}, HOLD)

    done = run(pay(), step("get_account", "old"), limit(result_of("old", pointer)))

    assert (done["status"], done["steps"][2]["code"]) == ("stopped", code)
    assert bank.calls("set_limit") == []


def test_a_real_value_cannot_raise_the_class(bank, configure, run):
    configure(contracts={"set_limit": {"class": '${{ args.limit > 500 ? "operate" : "write" }}'}})

    done = run(pay(), step("get_account", "old"), limit(result_of("old", "/limit")))

    assert (done["code"], bank.calls("set_limit")) == ("rules_changed", [])


def test_a_real_value_cannot_leave_the_grants(bank, configure, run):
    configure(contracts={"get_note": {"expose": True, "resource": "acme-notes"}})
    read = {"id": "read", "tool": "bank_get_note", "arguments": {"id": result_of("1", "/id")}}

    done = run(note("rival-1"), read, limit(account=result_of("read", "/text")))

    assert (done["status"], done["steps"][2]["code"]) == ("stopped", "forbidden")
    assert bank.calls("set_limit") == []


def test_on_failure_undo_takes_back_the_finished_steps_last_first(bank, configure, run):
    configure()
    bank.fault("close_account", "error_before")

    done = run(limit(5), pay(), limit(7), close(account="acme-2"), limit(9), on_failure="undo")

    assert (done["status"], done["executed"]) == ("stopped", "partly")
    assert inverses(done) == ["verified", None, "verified", None, None]
    assert [each["limit"] for each in bank.effects("set_limit")] == [5, 7, 5, 1000]
    assert done["reason"].endswith("Ran: step 2. Ran and undone: steps 1, 3. Not run: steps 4, 5.")


def test_its_own_undo_overwrites_nobodys_later_change(gateway, bank, configure, submit):
    configure()
    bank.fault("send_payment", "hang_then_error")
    plan = submit(limit(5), pay(), on_failure="undo")
    gateway.approve(plan.id)
    bank.wait_until_hanging()

    bank.change_limit("acme-1", 3)
    bank.release()

    assert (inverses(gateway.settled(plan.id, "stopped")), bank.limit("acme-1")) == (
        ["stale", None],
        3,
    )


def test_inverses_do_not_run_when_all_went_well(bank, configure, run):
    configure()

    done = run(limit(5), pay(), on_failure="undo")

    assert (done["status"], inverses(done)) == ("verified", ["cancelled", None])
    assert bank.limit("acme-1") == 5


def test_a_finished_plan_is_undone_as_a_new_plan(gateway, bank, configure, run, agent):
    configure()
    done = run(limit(5), limit(7), limit(9, account="acme-2"))

    inverse = undo.undo(gateway.caller("operator"), done["operation_id"])

    assert (inverse.is_plan, inverse.status, bank.limit("acme-1")) == (True, "pending", 7)
    with refused("closed"):
        undo.undo(gateway.caller("operator"), done["operation_id"])
    gateway.approve(inverse.pk)
    assert statuses(gateway.settled(inverse.pk)) == ["verified"] * 3
    assert (bank.limit("acme-1"), bank.limit("acme-2")) == (1000, 1000)
    assert "undone" in agent.get(done["operation_id"])


def test_a_plan_with_a_payment_in_it_is_never_called_undone(gateway, bank, configure, run, agent):
    configure()
    done = run(limit(5), pay())

    inverse = undo.undo(gateway.caller("operator"), done["operation_id"])
    gateway.approve(inverse.pk)
    gateway.settled(inverse.pk)

    told = agent.get(done["operation_id"])
    assert ("undone" in told, ["undone" in each for each in told["steps"]]) == (
        False,
        [True, False],
    )
    assert bank.limit("acme-1") == 1000


def test_a_rejection_may_be_about_one_step(gateway, bank, configure, submit, agent):
    configure()
    plan = submit(limit(), pay(id="rent"))
    approver, digest = gateway.caller("approver"), gateway.operation(plan.id).digest

    with refused("invalid_arguments"):
        decisions.decide(approver, plan.id, "reject", digest, "No", "nothing")
    decisions.decide(approver, plan.id, "reject", digest, "Too much", "rent")

    told = agent.get(plan.id)
    assert (told["status"], statuses(told)) == ("rejected", ["cancelled", "rejected"])
    assert "Too much" in told["steps"][1]["reason"]
    assert bank.effects() == []


def test_its_handle_is_its_requesters_and_is_used_once(gateway, bank, configure, submit, agent):
    configure(BY_REQUESTER)
    plan = submit(limit(), pay())
    gateway.approve(plan.id)
    handle = agent.get(plan.id)["handle"]

    assert gateway.agent("teammate").call("execute_operation", handle=handle).is_error
    assert bank.effects() == []
    agent.call("execute_operation", handle=handle)
    gateway.settled(plan.id)

    assert agent.call("execute_operation", handle=handle).code == "handle_used"
    assert len(bank.effects()) == 2


@pytest.mark.parametrize("approved", [False, True])
def test_it_expires(gateway, bank, configure, submit, approved):
    configure(BY_REQUESTER)
    plan = submit(limit(), pay())
    if approved:
        gateway.approve(plan.id)

    pass_the_deadline(plan.id)
    done = gateway.settled(plan.id)

    assert (done["status"], statuses(done), bank.effects()) == ("expired", ["cancelled"] * 2, [])


def cancel(gateway, plan):
    gateway.agent().call("cancel_operation", operation_id=plan.id)


def revoke(gateway, plan):
    revocation.revoke("default", "operator", "operator", actor="host")


def revoke_the_approver(gateway, plan):
    revocation.revoke("default", "operator", "approver", actor="host")


def pause_writes(gateway, plan):
    revocation.revoke("default", "writes", "", actor="host")


@pytest.mark.parametrize("stop", [cancel, revoke, revoke_the_approver, pause_writes])
def test_stopping_it_while_it_runs_keeps_the_rest_from_running(
    gateway, bank, configure, submit, stop
):
    configure()
    bank.fault("set_limit", "hang_after")
    plan = submit(limit(), pay())
    gateway.approve(plan.id)
    bank.wait_until_hanging()

    stop(gateway, plan)
    bank.release()
    gateway.settled(plan.id, "stopped")

    assert (len(bank.effects()), bank.payments()) == (1, [])


def test_its_receipt_holds_each_step(gateway, configure, run):
    configure()
    done = run(limit(), pay())

    receipt = receipts.issue(gateway.caller("operator"), done["operation_id"], form="json")

    assert all(each["operation_id"] in str(receipt) for each in done["steps"])


@pytest.mark.parametrize("order", [1, -1])
def test_a_real_value_does_not_make_a_payment_twice(gateway, bank, configure, submit, order):
    configure(ALLOW, contracts={"send_payment": {"class": "write"}})
    payments = [pay(to="acme-2"), pay(to=result_of("read", "/account"))][::order]

    done = gateway.settled(submit(step("get_account", "read", account="acme-2"), *payments).id)

    assert (done["status"], done["code"], len(bank.payments())) == ("stopped", "duplicate", 1)


def test_a_duplicate_that_was_shown_as_one_runs(bank, configure, run):
    configure()
    payment = pay(to=result_of("read", "/account"))

    done = run(step("get_account", "read"), payment, payment)

    assert (done["status"], len(bank.payments())) == ("verified", 2)


def test_a_real_value_may_set_again_what_was_overwritten(gateway, bank, configure, submit, agent):
    configure(ALLOW)
    gateway.settled(agent.call("bank_set_limit", account="acme-1", limit=1000).id)

    plan = submit(step("get_account", "old"), limit(5), limit(result_of("old", "/limit")))

    assert (gateway.settled(plan.id)["status"], bank.limit("acme-1")) == ("verified", 1000)


def test_a_mask_is_not_written_in_place_of_a_sensitive_value(bank, configure, run):
    configure(contracts={"get_account": {"sensitive": ["account"]}})

    done = run(step("get_account", "read"), note(result_of("read", "/account")))

    assert (done["status"], done["code"], bank.effects()) == ("failed", "invalid_arguments", [])


@pytest.mark.parametrize(("classes", "ends"), [(["read"], "verified"), ([], "stopped")])
def test_after_a_lost_reply_only_a_reader_gets_a_value_from_the_state(
    gateway, bank, configure, submit, classes, ends
):
    configure()
    bank.fault("set_limit", "drop_reply")
    copy = limit(result_of("1", "/limit"), account="acme-2")
    plan = submit(limit(5), copy, by=gateway.agent(classes=["write", *classes]))

    gateway.approve(plan.id)

    assert gateway.settled(plan.id, "verified", "stopped")["status"] == ends


def test_during_its_last_step_it_cannot_be_cancelled_and_keeps_its_undo(
    gateway, bank, configure, submit, agent
):
    configure()
    bank.fault("send_payment", "hang_then_error")
    plan = submit(limit(5), pay(), on_failure="undo")
    gateway.approve(plan.id)
    bank.wait_until_hanging()

    refusal = agent.call("cancel_operation", operation_id=plan.id)
    bank.release()

    assert refusal.code == "not_cancellable"
    assert inverses(gateway.settled(plan.id, "stopped")) == ["verified", None]


def test_an_undo_ends_when_the_plan_that_it_undoes_is_erased(gateway, configure, run):
    configure()
    done = run(limit(5), limit(7))["operation_id"]
    inverse = undo.undo(gateway.caller("operator"), done)
    retention.erase("default", [done], actor="host", what="operation")

    gateway.approve(inverse.pk)

    assert statuses(gateway.settled(inverse.pk)) == ["verified", "denied"]


def test_erasing_a_person_takes_their_note_on_a_step_out_of_the_plan(
    gateway, bank, configure, run, agent
):
    configure(contracts={"create_note": {"confirm": None, "expect": None}})
    bank.fault("create_note", "drop_request")
    plan = run(limit(), note())["operation_id"]
    settle.settle(gateway.caller("second-approver"), plan, ran=False, note="I rang them")
    assert "I rang them" in agent.get(plan)["reason"]

    forgetting.forget(people.find("default", "second-approver"), actor="host")

    assert "I rang them" not in str(agent.get(plan))


def test_the_agent_is_told_why_a_step_waits(gateway, bank, configure, submit, agent):
    configure()
    bank.fault("create_note", "drop_reply")
    plan = submit(note(), limit())
    gateway.approve(plan.id)
    gateway.settled(plan.id, "unknown")
    bank.stop()

    settle.settle(gateway.caller("approver"), plan.id, ran=True)

    wait_for(lambda: "Waiting for the target" in str(agent.get(plan.id)["steps"][1]["reason"]))
    bank.start()
    assert statuses(gateway.settled(plan.id)) == ["unverified", "verified"]


def test_no_step_is_sent_to_a_target_that_was_suspended_meanwhile(
    gateway, bank, configure, submit, agent
):
    configure()
    bank.fault("create_note", "drop_reply")
    plan = submit(note(), limit())
    gateway.approve(plan.id)
    gateway.settled(plan.id, "unknown")
    bank.describe("close_account", "Something else")
    assert pinning.refresh("default", "bank").suspended_at

    settle.settle(gateway.caller("approver"), plan.id, ran=True)

    wait_for(lambda: "admin" in str(agent.get(plan.id)["steps"][1]["reason"]))
    assert bank.calls("set_limit") == []
    gateway.pin("bank")
    assert statuses(gateway.settled(plan.id)) == ["unverified", "verified"]
