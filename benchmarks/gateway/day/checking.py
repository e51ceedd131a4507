"""Whether all that ran was shown or bounded, by the audit, the browser and the database."""

import json
from collections import Counter
from collections.abc import Iterator

from approvals.types import Json

from .phone import Form
from .running import Ran
from .script import SHIP
from .targets import ONE_NOTE

STANDING_USES = 10


def decisions(events: list[Json]) -> int:
    """The votes that one press makes share the id of its request."""
    voting = ("operation.decided", "standing.proposed", "standing.endorsed")
    return len({event["request_id"] for event in events if event["kind"] in voting})


def grounds(events: list[Json], ran: list[Ran], forms: list[Form]) -> Counter[str]:
    """How many sends had each ground. One with none, or a call's second, counts as `neither`."""
    unsent = {each.operation: each for each in ran}
    found: Counter[str] = Counter()
    for index, event in enumerate(events):
        if _is_start(event) and event.get("target"):  # a plan itself has no target
            call = unsent.pop(event["operation"], None)
            ground = _ground(call, events[: index + 1], forms) if call else "neither"
            used_up = ground == "standing" and found[ground] == STANDING_USES
            found["neither" if used_up else ground] += 1
    assert not unsent, "The audit lacks a call that ran."
    return found


def _is_start(event: Json) -> bool:
    return event["kind"] == "operation.moved" and event["status"] == "executing"


def _ground(ran: Ran, so_far: list[Json], forms: list[Form]) -> str:
    """`so_far` ends with the call's own start."""
    start = so_far[-1]
    decided = start.get("plan") or ran.operation
    about = [each for each in so_far if each.get("operation") == decided]
    if votes := [each for each in about if each["kind"] == "operation.decided"]:
        digest = votes[-1]["digest"]
        approved = all(vote["decision"] == "approve" for vote in votes)
        as_voted = {each["digest"] for each in about if _is_start(each)} == {digest}
        shown = any(digest in form.fields and _shows(form, ran) for form in forms)
        return "shown" if approved and as_voted and shown else "neither"
    given = {each["standing"] for each in so_far if each["kind"] == "standing.proposed"}
    if start.get("standing") in given:
        within = ran.call["arguments"].get("sql") == SHIP and _changed_its_row(ran, "orders")
        return "standing" if within else "neither"
    allowed = ONE_NOTE["name"] in start.get("rules", ())
    return "rule" if allowed and _changed_its_row(ran, "notes") else "neither"


def _shows(form: Form, ran: Ran) -> bool:
    cells = {(cell.name, cell.text) for cell in form.cells if cell.about in (None, ran.operation)}
    return cells.issuperset(_literals(ran.call["arguments"]))


def _literals(arguments: Json, within: str = "") -> Iterator[tuple[str, str]]:
    """Each name and value, as a page writes them."""
    for name, value in arguments.items():
        if not isinstance(value, dict):
            yield within + name, value if value and isinstance(value, str) else json.dumps(value)
        elif "$from" not in value:
            yield from _literals(value, f"{within}{name}.")


def _changed_its_row(ran: Ran, table: str) -> bool:
    """One row alone, whose first column is the statement's first parameter."""
    changed = {(name, row[0]) for name, row in ran.gone | ran.new}
    its_own = changed == {(table, ran.call["arguments"]["params"][0])}
    return its_own and len(ran.new) == 1 and len(ran.gone) <= 1
