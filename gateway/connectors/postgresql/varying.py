"""Marking the values that differ on each run, which therefore do not count when runs are compared.

Two runs from one snapshot show most of them. A date, or a time in whole seconds, is the same in
both. It is known by where it comes from, or else the second run waits for another second.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from postgast import pg_query_pb2 as pb

from . import effects, probes, statements
from .catalog import Column, Relation
from .effects import Row, Table
from .statements import Change

_CLOCK = re.compile(
    r"\b(now\(|(transaction|statement|clock)_timestamp|timeofday|current_(date|time)|localtime)",
    re.IGNORECASE,
)
_CLOCK_WORDS = {"now", "today", "tomorrow", "yesterday"}
_CLOCK_VALUES = range(pb.SVFOP_CURRENT_DATE, pb.SVFOP_LOCALTIMESTAMP_N + 1)
_TEMPORAL = ("date", "timestamp", "time ", "interval")
_CHOICES = (pb.ColumnRef, pb.SubLink, pb.CaseExpr)


class Unrepeatable(Exception):
    """Two runs from one snapshot changed other rows."""


def mark_differences(first: list[Table], second: list[Table], *, by_chance: bool) -> None:
    """`by_chance`: the SQL draws random numbers, so equal values may be a coincidence."""
    again = {table["name"]: table for table in second}
    for table in first:
        other = again.get(table["name"])
        if other is None or not (table["listed"] and other["listed"]):
            # Its rows may be found in one run and not in the next, so only its counts can hold.
            if other is None or table["counted"] != other["counted"]:
                raise Unrepeatable
            table["listed"] = False
            theirs = effects.by_origin(other["rows"])
            ours = effects.by_origin(table["rows"]).items()
            kept = [rows for origin, rows in ours if len(theirs[origin]) == len(rows)]
            table["rows"] = [row for rows in kept for row in rows]
        theirs = effects.by_origin(other["rows"])
        for origin, rows in effects.by_origin(table["rows"]).items():
            if len(rows) != len(theirs[origin]):
                raise Unrepeatable
            _mark_group(rows, theirs[origin])
        if by_chance:
            _spread(table["rows"])
    if effects.difference(first, second, exact=True):
        raise Unrepeatable


def mark_clock(
    relation: Relation, rows: list[Row], changes: Sequence[Change], moments: Sequence[datetime]
) -> None:
    """`moments` are the transaction's time, as each kind of column would hold it."""
    columns = {column.name: column for column in relation.columns}
    given, from_the_clock = set(), set()
    for name, value in (pair for change in changes for pair in _assigned(change, list(columns))):
        if name in columns and not (value is not None and value.HasField("set_to_default")):
            given.add(name)
            if value is not None and _is_clock(value, columns[name]):
                from_the_clock.add(name)
    for position, column in enumerate(relation.columns):
        by_default = bool(_CLOCK.search(column.default or ""))
        coarse = bool(relation.triggered_by) and _is_coarse(column)
        if not (column.name in from_the_clock or by_default or coarse or column.type == "date"):
            continue
        for row in rows:
            if not row["after"] or (value := row["after"][position]) is None:
                continue
            changed = row["before"] is None or row["before"][position] != value
            if row["by"] == "statement" and column.name in given:
                varies = column.name in from_the_clock and (changed or _is_now(value, moments))
            else:
                varies = (by_default and changed) or (
                    (changed or coarse) and _is_now(value, moments)
                )
            if varies:
                _add(row, [position])


def hold_this_second(tables: list[Table], moments: Sequence[datetime]) -> bool:
    """Whether an unmarked value looks like the time in whole seconds, as text or as an epoch."""
    near = [moment + timedelta(seconds=n) for moment in moments for n in range(3)]
    stamps = {f"{each:{form}}" for each in near for form in ("%H:%M:%S", "%m%d.?%H%M%S")}
    stamps |= {str(int(each.timestamp())) for each in near if each.tzinfo}
    text = "\0".join(
        value or ""
        for table in tables
        for row in table["rows"]
        for value in effects.without(row["after"], row.get("varies", ()))
    )
    # One by one, since a pattern with a fixed start is sought far faster than alternatives.
    return any(re.search(rf"{stamp}(?!\.?\d)", text) for stamp in stamps)


def _mark_group(rows: list[Row], others: list[Row]) -> None:
    ours, theirs = ([row["after"] or [] for row in each] for each in (rows, others))
    if ours == theirs:
        return
    differing = [
        n
        for n in range(len(ours[0]))
        if Counter(v[n] for v in ours) != Counter(v[n] for v in theirs)
    ]
    known = {(effects.without(v, differing), n, v[n]) for v in theirs for n in differing}
    for row, values in zip(rows, ours, strict=True):
        rest = effects.without(values, differing)
        _add(row, [n for n in differing if (rest, n, values[n]) not in known])


def _spread(rows: list[Row]) -> None:
    for action in ("updated", "inserted"):
        alike = [row for row in rows if effects.action(row) == action]
        anywhere = list({n for row in alike for n in row.get("varies", ())})
        for row in alike:
            _add(row, anywhere)


def _add(row: Row, positions: list[int]) -> None:
    if positions:
        row["varies"] = sorted({*row.get("varies", ()), *positions})


def _assigned(change: Change, columns: list[str]) -> Iterator[tuple[str, pb.Node | None]]:
    """Each column that it gives a value, with the expression where one can be told."""
    for target in probes.assignments(change):
        yield target.name, target.val
    if isinstance(change, pb.InsertStmt) and change.HasField("select_stmt"):
        names = [each.res_target.name for each in change.cols] or columns
        select = change.select_stmt.select_stmt
        lists: list[Any] = [each.list.items for each in select.values_lists]
        if not lists:
            yield from ((name, None) for name in names)
            lists = [[each.res_target.val for each in select.target_list]]
        for items in lists:
            yield from zip(names, items, strict=False)


def _is_clock(value: pb.Node, column: Column) -> bool:
    """Other types count only where the clock alone decides them, and no condition on it."""
    temporal = column.type.startswith(_TEMPORAL)
    if value.HasField("a_const"):
        return temporal and value.a_const.sval.sval.lower() in _CLOCK_WORDS
    parts = list(statements.parts(value))
    if not temporal and any(isinstance(part, _CHOICES) for part in parts):
        return False
    return any(
        (isinstance(part, pb.SQLValueFunction) and part.op in _CLOCK_VALUES)
        or (isinstance(part, pb.FuncCall) and _CLOCK.match(f"{statements.name(part.funcname)[1]}("))
        for part in parts
    )


def _is_coarse(column: Column) -> bool:
    return column.type.startswith("timestamp") and 0 <= column.precision < 3


def _is_now(value: str, moments: Sequence[datetime]) -> bool:
    with suppress(ValueError):
        moment = datetime.fromisoformat(value)
        if " " not in value:
            return any(moment.date() == each.date() for each in moments)
        alike = [each for each in moments if (each.tzinfo is None) == (moment.tzinfo is None)]
        return any(abs(moment - each) <= timedelta(seconds=1) for each in alike)
    return False
