"""Events as files: JSON Lines to verify, CSV to read in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

import orjson
from django.db.models import QuerySet

from audit import chain, events, stored
from audit.fields import ALLOWED
from audit.models import Event

FORMATS = {"jsonl": "application/jsonl", "csv": "text/csv"}
COLUMNS = ("seq", "time", "workspace", "kind", *ALLOWED, "v", "prev", "hash")

# Also after a separator: where the locale's is `;`, a spreadsheet splits there despite quotes.
_FORMULA = re.compile(r"(?:^|(?<=[;,\t\r\n]))(?=[\s\"\x00]*[=+\-@\uff1d\uff0b\uff0d\uff20])")


def start(
    workspace: str, actor: str, form: str, selection: QuerySet[Event] | None = None
) -> Iterator[bytes]:
    """Records the export at once. A whole export ends with that event. Raises Invalid."""
    return _written(record(workspace, actor, form, selection), form)


def record(
    workspace: str, actor: str, what: str, selection: QuerySet[Event] | None
) -> QuerySet[Event]:
    """Gives the events to export: the selection, up to this record. Raises Invalid."""
    with chain.writing(workspace):
        size = stored.size(workspace) + 1
        part = "all" if selection is None else "filtered"
        events.record(workspace, "audit.exported", actor=actor, what=f"{what}, {part}")
    return (stored.of(workspace) if selection is None else selection).filter(seq__lte=size)


def unrecorded(workspace: str, form: str) -> Iterator[bytes]:
    """Only for a database that cannot be written. Raises Invalid."""
    return _written(stored.of(workspace).filter(seq__lte=stored.size(workspace)), form)


def _written(chosen: QuerySet[Event], form: str) -> Iterator[bytes]:
    batches = ([line for _, line in batch] for batch in stored.batches(chosen, "line"))
    if form == "csv":
        return _csv(batches)
    return ("".join(f"{line}\n" for line in batch).encode() for batch in batches)


def cell(value: Any) -> str:
    text = " ".join(map(str, value)) if isinstance(value, list) else str(value)
    return _FORMULA.sub("'", text)


def _csv(batches: Iterable[list[str]]) -> Iterator[bytes]:
    yield csv_rows([COLUMNS])
    for batch in batches:
        found = map(readable, batch)
        yield csv_rows([cell(e[name]) if name in e else "" for name in COLUMNS] for e in found)


def readable(line: str) -> dict[str, Any]:
    """A damaged event must not take the pages and exports that reveal it down with it."""
    try:
        event = orjson.loads(line)
    except ValueError:
        event = None
    return event if isinstance(event, dict) else {"kind": "unreadable"}


def csv_rows(rows: Iterable[Iterable[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()
