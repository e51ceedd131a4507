"""Whether all that ran was shown or bounded, by the audit, the browser and the database."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from .running import Json, Ran
from .script import SHIP
from .targets import ONE_NOTE

STANDING_USES = 10


def decisions(events: list[Json]) -> int:
    """The votes that one press makes share the id of its request."""
    voting = ("operation.decided", "standing.proposed", "standing.endorsed")
    return len({event["request_id"] for event in events if event["kind"] in voting})


def grounds(events: list[Json], ran: list[Ran], forms: list[tuple[str, str]]) -> Counter[str]:
    """How many operations ran on each ground. Those with none count as `neither`."""
    sent = {
        event["operation"]: event
        for event in events
        if event.get("status") == "executing" and event.get("target")
    }
    calls = {each.operation: each for each in ran}
    assert calls.keys() <= sent.keys(), "The audit lacks a call that ran."
    votes = {e["operation"]: e["digest"] for e in events if e["kind"] == "operation.decided"}
    given = {event["standing"] for event in events if event["kind"] == "standing.proposed"}
    found: Counter[str] = Counter()
    for operation, event in sent.items():
        call, digest = calls.get(operation), votes.get(event.get("plan") or operation)
        about = [each for each in events if each.get("operation") == operation]
        if call is None:
            found["neither"] += 1
        elif digest:
            shown = any(digest in fields and _shows(text, call) for fields, text in forms)
            found["shown" if shown else "neither"] += 1
        elif any(each.get("standing") in given for each in about):
            within = call.call["arguments"]["sql"] == SHIP and _changed_one_row(call, "orders")
            found["standing" if within and found["standing"] < STANDING_USES else "neither"] += 1
        else:
            allowed = any(ONE_NOTE["name"] in each.get("rules", ()) for each in about)
            found["rule" if allowed and _changed_one_row(call, "notes") else "neither"] += 1
    return found


def _shows(text: str, ran: Ran) -> bool:
    return all(str(value) in text for value in _literals(ran.call["arguments"]))


def _literals(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        for item in value:
            yield from _literals(item)
    elif not isinstance(value, dict):
        yield value
    elif "$from" not in value:
        yield from _literals(list(value.values()))


def _changed_one_row(ran: Ran, table: str) -> bool:
    tables = {name for name, _ in ran.gone | ran.new}
    return tables == {table} and len(ran.new) == 1 and len(ran.gone) <= 1
