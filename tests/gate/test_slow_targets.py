"""Targets that take their time to show a change, and reading again after a mismatch."""

import threading

import pytest

from approvals.models import Operation
from gateway.operations.actions import recheck, undo
from tests.gate.fleet import connect, fleet  # noqa: F401
from tests.gate.rules import ALLOW, refused
from tests.http_targets.steps import approved
from tests.support.waiting import wait_for

# ruff: noqa: F811

AT_WORK = {
    "tool": "show",
    "args": {"id": "${{ args.id }}"},
    "state": {"size": "${{ result.json.size }}"},
    "pending": '"job" in result.json && result.json.job == "running"',
    "failed": '"job" in result.json && result.json.job == "failed"',
}
RESIZE = {"confirm": AT_WORK, "expect": {"size": "${{ args.body.size }}"}}


def start(gateway, held):
    """Approve it, and wait until it has been read more often than an ordinary write ever is."""
    gateway.approve(held.id)
    wait_for(lambda: (now := gateway.operation(held.id)).reads > 11 or now.finished_at)
    assert gateway.operation(held.id).status == "verifying"
    return held.id


def run_out_of_time(operation_id):
    row = Operation.objects.filter(pk=operation_id)
    wait_for(lambda: row.update(verify_until=row.get().created_at) and row.get().finished_at)


def check(gateway, operation_id, by="approver"):
    return recheck.recheck(gateway.caller(by), operation_id)


@pytest.mark.parametrize(("answer", "contract"), [(202, {}), (204, {"verify_for": "5m"})])
def test_a_slow_deletion_is_waited_for(gateway, fleet, connect, answer, contract):
    fleet.delete_answers = answer
    deleting = start(gateway, connect(remove=contract).call("fleet_remove", id="a"))

    del fleet.servers["a"]

    assert gateway.settled(deleting)["status"] == "verified"
    assert len(fleet.writes) == 1


def test_a_target_that_is_down_meanwhile_is_waited_for(gateway, fleet, connect):
    held = connect().call("fleet_remove", id="a")
    fleet.lose_reply_to = lambda seen: (
        bool(fleet.writes) and seen.path + seen.method == "/servers/aGET"
    )
    start(gateway, held)

    del fleet.servers["a"]
    fleet.lose_reply_to = lambda seen: False

    assert gateway.settled(held.id)["status"] == "verified"


def test_what_never_shows_is_a_mismatch_until_it_is_checked_again(gateway, fleet, connect):
    deleting = start(gateway, connect().call("fleet_remove", id="a"))
    run_out_of_time(deleting)
    assert check(gateway, deleting).status == "mismatch"

    fleet.status_of_reads = 503
    with refused("target_unavailable"):
        check(gateway, deleting)
    del fleet.servers["a"]
    with refused("forbidden"):
        check(gateway, deleting, by="auditor")
    page = gateway.client("approver").post(f"/operations/{deleting}/check/", follow=True)

    assert "When approver had it read again" in page.text
    again = gateway.client("approver").post(f"/operations/{deleting}/check/", follow=True)
    assert "Done, and confirmed" in again.text and "nothing left to check" not in again.text
    assert gateway.settled(deleting)["status"] == "verified"
    assert len(gateway.events(operation=deleting, kind="operation.rechecked")) == 2
    assert len(fleet.writes) == 1
    with refused("closed"):
        check(gateway, deleting)


def test_what_a_later_operation_did_does_not_verify_a_mismatch(gateway, bank, configure, set_limit):
    configure(ALLOW)
    bank.fault("set_limit", "do_nothing")
    ignored = set_limit(5)
    assert set_limit(5, counterseal_key="again").status == "verified"

    assert check(gateway, ignored.id).status == "mismatch"
    assert "another operation" in gateway.settled(ignored.id)["reason"]


def test_a_mismatch_that_is_being_undone_is_not_checked(gateway, bank, configure, set_limit):
    configure(ALLOW)
    bank.fault("set_limit", "do_other")
    wrong = set_limit(5)
    undo.undo(gateway.caller("operator"), wrong.id)

    with refused("closed"):
        check(gateway, wrong.id)


@pytest.mark.parametrize(("job", "status"), [("done", "verified"), ("failed", "mismatch")])
@pytest.mark.parametrize("in_time", [True, False])
def test_work_that_is_pending_is_not_called_done(gateway, fleet, connect, job, status, in_time):
    fleet.servers["a"]["job"] = "running"
    resizing = start(gateway, connect(resize=RESIZE).call("fleet_resize", id="a", body={"size": 2}))
    if not in_time:
        run_out_of_time(resizing)
        told = gateway.settled(resizing)
        assert (told["status"], told["code"]) == ("unverified", "not_finished")
        assert "Do not call it done" in told["next"]
        assert check(gateway, resizing).status == "unverified"

    fleet.servers["a"]["job"] = job
    if not in_time:
        check(gateway, resizing)

    assert gateway.settled(resizing)["status"] == status


def test_a_plan_does_not_go_on_past_work_that_is_not_finished(gateway, fleet, connect):
    fleet.servers["a"]["job"] = "running"
    steps = [{"tool": "fleet_resize", "arguments": {"id": n, "body": {"size": 2}}} for n in "ab"]
    agent = connect(resize=RESIZE | {"verify_for": "1s"})
    plan = agent.call("submit_plan", title="Grow", steps=steps)
    gateway.approve(plan.id)

    assert gateway.settled(plan.id)["status"] == "stopped"
    assert fleet.servers["b"] == {"size": 1}


def test_a_step_is_not_checked_while_its_plan_takes_back_the_others(gateway, fleet, connect):
    back = {"tool": "resize", "args": {"id": "${{ args.id }}", "body": {"size": 1}}}
    agent = connect(resize={"undo": back}, remove={"verify_for": "1s"})
    steps = [
        {"tool": "fleet_resize", "arguments": {"id": "a", "body": {"size": 2}}},
        {"tool": "fleet_remove", "arguments": {"id": "b"}},
    ]
    go_on = threading.Event()
    fleet.lose_reply_to = lambda seen: seen.json == {"size": 1} and not go_on.wait(60)
    plan = agent.call("submit_plan", title="Merge", steps=steps, on_failure="undo")
    gateway.approve(plan.id)
    wait_for(lambda: len(fleet.writes) == 3)
    removal = Operation.objects.get(plan=plan.id, position=2)
    del fleet.servers["b"]

    try:
        with refused("closed"):
            check(gateway, removal.id)
    finally:
        go_on.set()

    assert gateway.settled(plan.id)["status"] == "stopped"
    assert check(gateway, removal.id).status == "verified"
    assert gateway.operation(plan.id).status == "stopped"


def test_checking_again_does_not_hide_a_later_change_from_undo(gateway, bank, configure, set_limit):
    configure(ALLOW)
    bank.fault("set_limit", "do_other")
    wrong = set_limit(5)
    bank.change_limit("acme-1", 3)

    assert undo.changed_since(check(gateway, wrong.id)) is True


def test_what_is_known_to_have_stopped_part_way_is_not_checked(gateway, bank, configure, set_limit):
    configure(ALLOW)
    bank.fault("set_limit", "do_nothing")
    payload = gateway.operation(set_limit(5).id).payload
    payload.prepared = {"incomplete": True}
    payload.save()

    with refused("closed"):
        check(gateway, payload.operation_id)


def test_work_that_ends_with_nothing_to_compare_is_no_mismatch(gateway, fleet, connect):
    fleet.servers["a"]["job"] = "running"
    agent = connect(resize=RESIZE | {"expect": {}, "verify_for": "100ms"})
    held = agent.call("fleet_resize", id="a", body={"size": 2})
    assert approved(gateway, held)["code"] == "not_finished"
    fleet.servers["a"]["job"] = "done"

    checked = check(gateway, held.id)

    assert (checked.status, checked.code) == ("unverified", "")


def test_after_a_202_what_was_so_before_confirms_nothing(gateway, fleet, connect):
    agent, answer = connect(), fleet.answer
    fleet.answer = lambda seen: (202, {}) if seen.method == "PATCH" else answer(seen)

    ended = approved(gateway, agent.call("fleet_resize", id="a", body={"size": 1}))

    assert ended["status"] == "unverified"


def test_a_deletion_of_what_the_read_never_found_is_not_verified(gateway, fleet, connect):
    fleet.status_of_reads, fleet.delete_answers = 404, 200

    told = approved(gateway, connect().call("fleet_remove", id="a"))

    assert (told["status"], "a" in fleet.servers) == ("unverified", True)
    assert "before the call either" in told["reason"]


def test_what_was_made_anew_is_deleted_anew(gateway, fleet, connect):
    fleet.lose_reply_to = lambda seen: seen.method == "DELETE" and not fleet.servers.pop("a")
    agent = connect()
    first = agent.call("fleet_remove", id="a")
    assert approved(gateway, first)["status"] == "verified"
    assert agent.call("fleet_remove", id="a").id == first.id
    fleet.servers["a"] = {"size": 2}

    assert agent.call("fleet_remove", id="a").id != first.id


def test_an_earlier_deletion_that_came_late_does_not_verify_another(gateway, fleet, connect):
    agent = connect(remove={"verify_for": "100ms"})
    first, second = (agent.call("fleet_remove", id="a", counterseal_key=key) for key in "12")
    assert [approved(gateway, each)["status"] for each in (first, second)] == ["mismatch"] * 2
    del fleet.servers["a"]

    assert check(gateway, second.id).status == "mismatch"
