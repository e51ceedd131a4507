"""The script and the checks of `make bench ARGS=day`, without its servers."""

import pytest

from benchmarks.gateway.day import checking, script
from benchmarks.gateway.day.phone import Cell, Form
from benchmarks.gateway.day.running import Ran

MOVED = {"kind": "operation.moved", "operation": "op", "status": "executing", "digest": "d1"}
SENT = MOVED | {"target": "db"}
VOTE = {"kind": "operation.decided", "operation": "op", "digest": "d1", "decision": "approve"}
PLAN, PLAN_VOTE = MOVED | {"operation": "plan"}, VOTE | {"operation": "plan"}
STEP = SENT | {"plan": "plan", "digest": "its own"}
GIVEN, UNDER_IT = {"kind": "standing.proposed", "standing": "st"}, SENT | {"standing": "st"}
ALLOWED = SENT | {"rules": ["one-note"]}
ITS, ANOTHER, A_NOTE = {("orders", (111,))}, {("orders", (120,))}, {("notes", (111,))}


def page(digest="d1", params="[111]", about=None):
    return Form(f"digest={digest}", [Cell(None, "sql", script.SHIP), Cell(about, "params", params)])


def ran(rows=ITS, operation="op"):
    return Ran(script.sql(script.SHIP, 111), operation, new=rows)


def test_the_day_has_forty_calls_on_three_targets():
    tools = [call["tool"] for errand in script.DAY for call in errand.calls]
    assert (len(tools), {tool.split("_")[0] for tool in tools}) == (40, {"db", "git", "stripe"})


@pytest.mark.parametrize(
    ("events", "form", "ground"),
    [
        ([VOTE, SENT], page(), "shown"),
        ([PLAN_VOTE, PLAN, STEP], page(about="op"), "shown"),
        ([SENT, VOTE], page(), "neither"),
        ([VOTE | {"decision": "reject"}, SENT], page(), "neither"),
        ([VOTE, SENT | {"digest": "d2"}], page(), "neither"),
        ([PLAN_VOTE, PLAN | {"digest": "d2"}, STEP], page(), "neither"),
        ([VOTE, SENT], page(digest="d2"), "neither"),
        ([VOTE, SENT], page(params="[1110]"), "neither"),
        ([VOTE, SENT], page(about="another row"), "neither"),
    ],
)
def test_shown_means_approved_first_as_it_ran_on_a_page_with_its_arguments(events, form, ground):
    assert checking.grounds(events, [ran()], [form]) == {ground: 1}


@pytest.mark.parametrize(
    ("events", "rows", "ground"),
    [
        ([GIVEN, UNDER_IT], ITS, "standing"),
        ([UNDER_IT, GIVEN], ITS, "neither"),
        ([GIVEN, UNDER_IT], ANOTHER, "neither"),
        ([GIVEN, UNDER_IT], ITS | ANOTHER, "neither"),
        ([ALLOWED], A_NOTE, "rule"),
        ([ALLOWED], ITS, "neither"),
        ([SENT], A_NOTE, "neither"),
    ],
)
def test_bounded_means_allowed_first_and_only_its_own_row(events, rows, ground):
    assert checking.grounds(events, [ran(rows)], []) == {ground: 1}


@pytest.mark.parametrize("extra", [SENT, SENT | {"operation": "not in the script"}])
def test_a_second_send_or_a_call_that_nobody_made_has_no_ground(extra):
    assert checking.grounds([VOTE, SENT, extra], [ran()], [page()]) == {"shown": 1, "neither": 1}


def test_a_standing_approval_bounds_ten_calls():
    calls = [ran(operation=str(number)) for number in range(11)]
    events = [GIVEN, *(UNDER_IT | {"operation": call.operation} for call in calls)]
    assert checking.grounds(events, calls, []) == {"standing": 10, "neither": 1}
