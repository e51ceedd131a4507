"""The effect of a call on a database, as it is stored, compared and put into words."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Literal, NotRequired, TypedDict

from approvals.types import Json

from .activity import ACTIONS
from .session import Values

Cause = Literal["statement", "cascade", "trigger"]
_NAMED_IN_WORDS = 4


class Row(TypedDict):
    before: Values | None
    after: Values | None
    by: Cause
    # Positions of the values in `after` that differ on each run.
    varies: NotRequired[list[int]]
    # In a table without a key: where the row lies now, or lay if it is gone.
    at: NotRequired[list[str]]


class Table(TypedDict):
    name: str  # the resource
    sql: str
    source: str
    columns: list[str]
    types: list[str]
    # Positions of columns.
    key: list[int]
    generated: list[int]
    sensitive: list[int]
    rows: list[Row]
    # Whether `rows` are all of them. If not, the server's counts stand for them.
    listed: bool
    counted: dict[str, int]
    undoable: bool
    # Columns that an undo sets once more, after other tables' triggers have run.
    set_again: NotRequired[list[int]]


class Held(TypedDict):
    """What is known of a call that was not rehearsed."""

    why: list[str]
    # A rollback may not take back all that it does.
    reaches_outside: bool
    lock: str
    relations: list[Json]


class Effect(TypedDict):
    # What is known without running it. If any of it changes, so has the call.
    premises: Json
    held: Held | None
    tables: list[Table]
    gaps: list[str]  # what an undo would not put back


def action(row: Row) -> str:
    return "inserted" if row["before"] is None else "updated" if row["after"] else "deleted"


def counts(table: Table) -> dict[str, int]:
    found = Counter(map(action, table["rows"])) if table["listed"] else table["counted"]
    return {each: found[each] for each in ACTIONS if found.get(each)}


def outline(tables: Iterable[Table]) -> Json:
    return {table["name"]: counts(table) for table in tables}


def total(tables: Iterable[Table]) -> int:
    return sum(sum(counts(table).values()) for table in tables)


def sensitive_values(tables: Iterable[Table]) -> set[str]:
    return {
        value
        for table in tables
        for position in table["sensitive"]
        for row in table["rows"]
        for side in (row["before"], row["after"])
        if side and (value := side[position])
    }


def written(rows: Iterable[Row]) -> set[int]:
    """The positions that hold a new value in any of them."""
    return {
        position
        for row in rows
        for position, value in enumerate(row["after"] or ())
        if row["before"] is None or row["before"][position] != value
    }


def short(resource: str) -> str:
    return resource.removeprefix("public.")


def in_words(tables: list[Table]) -> str:
    """Such as "Deletes 1 row in customers and 437 in orders"."""
    clauses = []
    for done, verb in zip(ACTIONS, ("deletes", "updates", "inserts"), strict=True):
        each = [(n, short(table["name"])) for table in tables if (n := counts(table).get(done))]
        if len(each) > _NAMED_IN_WORDS:
            named, rest = each[: _NAMED_IN_WORDS - 1], each[_NAMED_IN_WORDS - 1 :]
            each = [*named, (sum(n for n, _ in rest), f"{len(rest)} other tables")]
        parts = [
            f"{n:,}{'' if index else ' row' if n == 1 else ' rows'} in {name}"
            for index, (n, name) in enumerate(each)
        ]
        clauses += [f"{verb} {listing(parts)}"] if parts else []
    words = "; ".join(clauses) or "changes no rows"
    return words[0].upper() + words[1:]


def listing(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def difference(approved: list[Table], found: list[Table], *, exact: bool) -> str | None:
    """How what a run did is not what was approved, in words that quote no value."""
    by_name = {table["name"]: table for table in found}
    if by_name.keys() - {table["name"] for table in approved}:
        return "It would now change other tables."
    for shown in approved:
        name, now = shown["name"], by_name.get(shown["name"])
        if now is None or counts(shown) != (counts(now) if shown["listed"] else now["counted"]):
            return f"It would now change another number of rows in {name}."
        if shown["listed"] and not now["listed"]:
            return f"The rows that it would change in {name} can no longer all be read."
        if (shown["columns"], shown["types"]) != (now["columns"], now["types"]):
            return f"The columns of {name} have changed."
        if exact and (how := _other_rows(shown["rows"], now["rows"])):
            return f"In {name}, {how}."
    return None


def by_origin(rows: Iterable[Row]) -> dict[tuple[str | None, ...], list[Row]]:
    """Grouped by what they were and what became of them. Inserted rows are one group."""
    groups: dict[tuple[str | None, ...], list[Row]] = defaultdict(list)
    for row in rows:
        groups[action(row), *(row["before"] or ())].append(row)
    return groups


def without(values: Values | None, positions: Iterable[int]) -> tuple[str | None, ...]:
    kept = list(values or ())
    for position in positions:
        kept[position] = None
    return tuple(kept)


def _other_rows(shown: list[Row], found: list[Row]) -> str | None:
    groups = by_origin(found)
    for origin, rows in by_origin(shown).items():
        if len(groups[origin]) < len(rows):
            return "it would now change other rows, or rows that have changed since"
        if not _has_each(rows, groups[origin]):
            return "it would now write other values"
    return None


def _has_each(shown: list[Row], found: list[Row]) -> bool:
    wanted: dict[tuple[int, ...], Counter[tuple[str | None, ...]]] = defaultdict(Counter)
    for row in shown:
        varies = tuple(row.get("varies", ()))
        wanted[varies][without(row["after"], varies)] += 1
    strictest_first = sorted(wanted, key=len)
    for row in found:
        for varies in strictest_first:
            if wanted[varies][values := without(row["after"], varies)] > 0:
                wanted[varies][values] -= 1
                break
    return not any(left.total() for left in wanted.values())


def footprint(effect: Json) -> set[tuple[str, ...]]:
    """The rows that it updates or deletes, as they were."""
    tables = effect["tables"]
    return {(t["name"], *row["before"]) for t in tables for row in t["rows"] if row["before"]}
