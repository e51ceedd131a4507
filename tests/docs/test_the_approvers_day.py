"""The script and the checks of `make bench ARGS=day`, without its servers."""

import pytest

from benchmarks.gateway.day import checking, script
from benchmarks.gateway.day.running import Ran

SENT = {"kind": "operation.moved", "operation": "op", "status": "executing", "target": "db"}
VOTE = {"kind": "operation.decided", "operation": "op", "digest": "d1"}
GIVEN = {"kind": "standing.proposed", "standing": "st"}
ONE, TWO = {("orders", (1,))}, {("orders", (1,)), ("orders", (2,))}
PAGE = f"{script.SHIP} 111"


def test_the_day_has_forty_calls_on_three_targets():
    tools = [call["tool"] for errand in script.DAY for call in errand.calls]
    assert (len(tools), {tool.split("_")[0] for tool in tools}) == (40, {"db", "git", "stripe"})


@pytest.mark.parametrize(
    ("events", "forms", "rows", "ground"),
    [
        ([SENT, VOTE], [("digest=d1", PAGE)], ONE, "shown"),
        ([SENT, VOTE], [("digest=d2", PAGE)], ONE, "neither"),
        ([SENT, VOTE], [("digest=d1", script.SHIP)], ONE, "neither"),
        ([GIVEN, SENT | {"standing": "st"}], [], ONE, "standing"),
        ([GIVEN, SENT | {"standing": "st"}], [], TWO, "neither"),
        ([SENT | {"rules": ["one-note"]}], [], {("notes", (1,))}, "rule"),
        ([SENT | {"rules": ["one-note"]}], [], ONE, "neither"),
        ([SENT], [], {("notes", (1,))}, "neither"),
    ],
)
def test_a_call_that_was_neither_shown_nor_bounded_is_counted(events, forms, rows, ground):
    ran = Ran(script.sql(script.SHIP, 111), "op", new=rows)
    assert checking.grounds(events, [ran], forms) == {ground: 1}
