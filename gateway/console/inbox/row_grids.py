"""A table's changed rows, arranged for the page: one grid for each kind of change."""

from dataclasses import dataclass
from typing import Any

from django.utils.http import urlencode

from approvals.models import Operation
from approvals.preview.matching import shared_start
from approvals.types import Json

ACTIONS = ("deleted", "updated", "inserted")
_LONGEST_CELL, _BEFORE_A_DIFFERENCE = 80, 20


@dataclass(frozen=True)
class Cell:
    # `same` has one value; `changed` has both; `blank` is a column that only other rows change.
    kind: str
    value: str | None = None
    was: str | None = None
    varies: bool = False
    cut: bool = False


@dataclass(frozen=True)
class Line:
    cells: list[Cell]
    by: str
    url: str  # of the page that shows it whole

    @property
    def cut(self) -> bool:
        return any(cell.cut for cell in self.cells)


@dataclass(frozen=True)
class Grid:
    action: str
    columns: list[str]
    lines: list[Line]

    @property
    def causes(self) -> set[str]:
        return {line.by for line in self.lines}

    @property
    def needs_notes(self) -> bool:
        return len(self.causes) > 1 or any(line.cut for line in self.lines)

    @property
    def varies(self) -> bool:
        return any(cell.varies for line in self.lines for cell in line.cells)


def url(operation: Operation, table: int, **position: int) -> str:
    query = urlencode([("digest", operation.digest), ("table", str(table)), *position.items()])
    return f"{operation.get_absolute_url()}rows/?{query}"


def arranged(operation: Operation, number: int, table: Json, start: int = 0) -> dict[str, Any]:
    numbered = list(enumerate(table["rows"], start))
    grids = []
    for action in ACTIONS:
        if rows := [(n, row) for n, row in numbered if row["action"] == action]:
            columns = _columns(table, [row for _, row in rows])
            lines = [
                Line(
                    [_cell(row, name) for name in columns], row["by"], url(operation, number, row=n)
                )
                for n, row in rows
            ]
            grids.append(Grid(action, columns, lines))
    end = start + len(numbered)
    left = table.get("listed", 0) - end
    return {**table, "grids": grids, "left": left, "more": url(operation, number, start=end)}


def of_review(operation: Operation, effect: Json | None) -> list[dict[str, Any]]:
    tables = (effect or {}).get("tables", ())
    return [arranged(operation, n, table) for n, table in enumerate(tables)]


def _columns(table: Json, rows: list[Json]) -> list[str]:
    changing = {name for row in rows for name in (row["before"] or row["after"] or ())}
    naming = {name for row in rows for name in row["key"]}
    first = table["key"] or [name for name in table["columns"] if name in changing]
    return [*first, *(n for n in table["columns"] if n in changing | naming and n not in first)]


def _cell(row: Json, name: str) -> Cell:
    before, after, varies = row["before"] or {}, row["after"] or {}, name in row["varies"]
    if name in before and name in after:
        old, new = before[name], after[name]
        same = shared_start(old or "", new or "")
        skip = same - _BEFORE_A_DIFFERENCE if same > _LONGEST_CELL - _BEFORE_A_DIFFERENCE else 0
        was, value = _brief(old, skip), _brief(new, skip)
        return Cell("changed", value, was, varies, cut=(was, value) != (old, new))
    for side in (before, after, row["key"]):
        if name in side:
            value = _brief(side[name], 0)
            return Cell("same", value, varies=varies, cut=value != side[name])
    return Cell("blank")


def _brief(text: str | None, skip: int) -> str | None:
    if text is None:
        return None
    start, end = "\u2026" * bool(skip), "\u2026" * (len(text) > skip + _LONGEST_CELL)
    return start + text[skip : skip + _LONGEST_CELL] + end
