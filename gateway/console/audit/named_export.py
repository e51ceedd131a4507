"""The explorer's rows as CSV, with names and summaries. The chain's own export has neither."""

import codecs
from collections.abc import Iterator

from django.db.models import QuerySet

from approvals.preview import invisible
from audit import export, stored
from audit.models import Event
from gateway.identity.callers import Caller

from . import entries
from .entries import Entry

FORMAT = "named"
COLUMNS = (
    *("seq", "time", "event", "who", "on_behalf_of", "operator", "agent", "summary", "amount"),
    *("edited_since", "status", "code", "target", "tool", "operation", "kind", "hash"),
)
# A spreadsheet's cell holds 32,767 characters.
_LONGEST_CELL = 2_000


def start(caller: Caller, selection: QuerySet[Event] | None) -> Iterator[bytes]:
    """Records the export at once. Raises Invalid."""
    chosen = export.record(caller.workspace, caller.user_id, "csv with names", selection)
    return _written(caller, chosen)


def _written(caller: Caller, chosen: QuerySet[Event]) -> Iterator[bytes]:
    # Without the mark, Excel reads names in the machine's own encoding.
    yield codecs.BOM_UTF8 + export.csv_rows([COLUMNS])
    for batch in stored.batches(chosen, "line"):
        described = entries.describe(caller, [entries.read(*row) for row in batch])
        yield export.csv_rows(map(_row, described))


def _row(entry: Entry) -> list[str]:
    cells = {
        **entry.event,
        "event": entry.title,
        "who": entry.who,
        "on_behalf_of": entry.on_behalf_of,
        "operator": entry.operator,
        "summary": entry.about,
        "amount": entry.amount,
        "edited_since": "yes" if entry.edited_since else "",
    }
    return [_cell(str(cells.get(column, ""))) for column in COLUMNS]


def _cell(text: str) -> str:
    shortened = text if len(text) <= _LONGEST_CELL else text[:_LONGEST_CELL] + "…"
    return export.cell(invisible.spelled_out(shortened))
