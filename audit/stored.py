"""Read the chain from the database, in short queries that hold nothing open."""

from collections.abc import Iterator
from typing import Any

import orjson
from django.db.models import QuerySet

from audit.models import Event
from audit.verify import Broken

BATCH = 1000
_COLUMNS = ("workspace", "seq", "time", "kind", "operation", "hash")


def of(workspace: str) -> QuerySet[Event]:
    return Event.objects.filter(workspace=workspace)


def batches(events: QuerySet[Event], *columns: str) -> Iterator[list[tuple[Any, ...]]]:
    """Rows of `seq` and the columns, oldest first."""
    rows = events.order_by("seq").values_list("seq", *columns)
    batch = list(rows[:BATCH])
    while batch:
        yield batch
        batch = list(rows.filter(seq__gt=batch[-1][0])[:BATCH])


def checked_lines(events: QuerySet[Event]) -> Iterator[bytes]:
    """For the verifier. A column that differs from its line would hide an event from a search."""
    for batch in batches(events, "line", *_COLUMNS):
        for seq, line, *columns in batch:
            yield line.encode() if isinstance(line, str) else b"?"
            if _columns_of(line) != columns:
                raise Broken(seq, "changed", f"Event {seq} was changed: its row contradicts it.")


def _columns_of(line: str) -> list[Any] | None:
    try:
        event = orjson.loads(line)
        event["operation"] = event.get("operation", "").replace("\x00", "")
        return [event[column] for column in _COLUMNS]
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
