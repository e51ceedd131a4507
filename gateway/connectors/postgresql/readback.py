"""Whether a table's rows are as an effect left them."""

from collections import Counter
from collections.abc import Sequence

from approvals.types import Json

from . import effects
from .effects import Row, Table
from .session import Session, Values
from .versions import Shape


def expected(tables: Sequence[Table]) -> Json:
    return {table["name"]: _counts(table["rows"]) for table in tables if table["rows"]}


def observed(session: Session, tables: Sequence[Table]) -> Json:
    """In the shape of `expected`: the rows that are as they were left, and the number of others."""
    found = {}
    for table in tables:
        if rows := table["rows"]:
            kept = as_left(session, table, rows, whole=False)
            others = {"not as committed": len(rows) - len(kept)} if len(kept) < len(rows) else {}
            found[table["name"]] = _counts(kept) | others
    return found


def as_left(session: Session, table: Table, rows: list[Row], *, whole: bool) -> list[Row]:
    """Without `whole`, an updated row is judged by the columns that changed."""
    shape = Shape.stored(table)
    if not shape.key:
        places = [(row["at"][0], row["at"][1]) for row in rows]
        present = shape.read(session, places)
        found = [present.get(place) for place in places]
        return [
            row
            for row, values in zip(rows, found, strict=True)
            # Another row may have taken the place of one that is gone.
            if (values == row["after"] if row["after"] else values != row["before"])
        ]
    keys = [shape.key_of(row["after"] or row["before"] or []) for row in rows]
    now = {n: values for n, _, values in shape.having(session, shape.key, keys, whole=True)}
    taken_over = {shape.key_of(row["after"]) for row in table["rows"] if row["after"]}
    return [
        row
        for n, row in enumerate(rows)
        if (
            _holds(row, now.get(n), whole)
            if row["after"]
            # By the key that was found: an equal one may be spelt otherwise, as in citext.
            else n not in now or shape.key_of(now[n]) in taken_over
        )
    ]


def _holds(row: Row, values: Values | None, whole: bool) -> bool:
    before, after = row["before"], row["after"]
    if whole or not (before and after and values):
        return values == after
    return all(
        now == new for old, new, now in zip(before, after, values, strict=True) if old != new
    )


def _counts(rows: list[Row]) -> dict[str, int]:
    return dict(Counter(map(effects.action, rows)))
