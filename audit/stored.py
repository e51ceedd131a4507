"""Read the chain from the database, in short queries that hold nothing open."""

from collections.abc import Iterator
from typing import Any

import orjson
from django.db import OperationalError, connection
from django.db.models import QuerySet

from audit import chain
from audit.errors import Invalid
from audit.models import Event
from audit.verify import Broken

BATCH = 1000

Row = tuple[Any, ...]


def of(workspace: str) -> QuerySet[Event]:
    return Event.objects.filter(workspace=workspace)


def head(workspace: str) -> chain.Head:
    """Raises Invalid if the latest event's row has no number."""
    seq, latest = chain.head(workspace)
    return _whole(seq), latest


def size(workspace: str) -> int:
    return head(workspace)[0]


def _whole(seq: object) -> int:
    """SQLite keeps a text or a fraction in a column of integers."""
    if type(seq) is not int:
        raise Invalid(f"An event was changed: its number is {seq!a:.40}, not a whole number.")
    return seq


def batches(events: QuerySet[Event], *columns: str, after: int = 0) -> Iterator[list[Row]]:
    """Rows of `seq` and the columns, oldest first.

    Give no lower bound in `events`: of two, SQLite would start from the wrong one each time.
    """
    rows = events.order_by("seq").values_list("seq", *columns)
    # From the very start, so that a row slipped in below number 1 is seen too.
    batch = _fetch((rows.filter(seq__gt=after) if after else rows)[:BATCH])
    while batch:
        yield batch
        batch = _fetch(rows.filter(seq__gt=_whole(batch[-1][0]))[:BATCH])


def _fetch(rows: QuerySet[Event, Row]) -> list[Row]:
    """SQLite keeps text that is not UTF-8. Such a row is damaged, and must be named as that."""
    try:
        return list(rows)
    except OperationalError as error:
        if connection.vendor != "sqlite" or "decode" not in str(error):
            raise
    connection.connection.text_factory = lambda data: data.decode(errors="backslashreplace")
    try:
        return list(rows.all())
    finally:
        connection.connection.text_factory = str


def checked_lines(events: QuerySet[Event], after: int = 0) -> Iterator[bytes]:
    """For the verifier. A column that differs from its line would hide an event from a search."""
    for batch in batches(
        events, "line", "workspace", "time", "kind", "operation", "hash", after=after
    ):
        for seq, line, *columns in batch:
            yield line.encode() if isinstance(line, str) else b"?"
            if _columns_of(line) != [seq, *columns]:
                raise Broken(seq, "changed", f"Event {seq} was changed: its row contradicts it.")


def _columns_of(line: str) -> list[Any] | None:
    try:
        e = orjson.loads(line)
        operation = e.get("operation", "").replace("\x00", "")
        return [e["seq"], e["workspace"], e["time"], e["kind"], operation, e["hash"]]
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
