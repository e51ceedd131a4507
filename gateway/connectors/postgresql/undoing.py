"""The statement that takes an effect back, and what stands in its way."""

import json
from collections.abc import Iterator, Sequence
from typing import cast

from approvals.types import Json
from gateway.config.databases import Database

from ..rehearsals import Outdated
from . import cascades, effects, readback
from .catalog import Catalog, Relation
from .effects import Effect, Row, Table, short
from .session import ServerError, Session, Values
from .statements import quoted
from .versions import Shape

# In this order no unique value is still taken when it is needed again.
_INVERSES = {"inserted": "DELETE", "updated": "UPDATE", "deleted": "INSERT"}
_IN_POLICIES = {"DELETE": "d", "UPDATE": "w", "INSERT": "a"}
# Under row-level security, a command without a policy finds no row, and says nothing.
_MAY = """
    SELECT has_table_privilege($1::oid, $2) AND (NOT row_security_active($1::oid) OR EXISTS (
        SELECT FROM pg_catalog.pg_policy, unnest(polroles) granted
        WHERE polrelid = $1::oid AND polpermissive AND polcmd::text IN ('*', $3)
            AND CASE granted WHEN 0 THEN true ELSE pg_has_role(granted, 'USAGE') END
    ))
"""


def prospects(
    catalog: Catalog, relation: Relation, table: Table, settings: Database
) -> tuple[bool, list[str]]:
    """Whether an undo would restore rows of this table, and what it would not put back."""
    name, own, commands = short(table["name"]), _own(table), _commands(table)
    if not table["listed"]:
        return False, [f"The rows of {name} cannot all be read, so an undo leaves that table."]
    gaps = []
    if len(own) < len(table["rows"]):
        gaps.append(f"A trigger's own writes to {name} are not undone.")
    if not own:
        return False, gaps
    if not table["key"]:
        return False, [*gaps, f"{name} has no key, so its rows cannot be restored."]
    for command in sorted(commands):
        if not _may(relation, command):
            return False, [*gaps, f"The role may not {command} in {name}, which an undo needs."]
    reached = cascades.reach(catalog, [(relation, None)]) if "DELETE" in commands else ()
    if far := sorted(short(r.resource) for r in reached if not settings.rehearses(r.resource)):
        why = f"An undo in {name} could reach {effects.listing(far)}, which is never rehearsed."
        return False, [*gaps, why]
    if any(relation.columns[position].always_identity for position in _changed(table, own)):
        return False, [*gaps, f"An identity column of {name} changes, and cannot be set back."]
    if _pass_a_unique_value_on(relation, own):
        gaps.append(
            f"A unique value passes from one row of {name} to another, so the database may refuse "
            "an undo."
        )
    if commands & relation.triggered_by:
        gaps.append(f"A trigger on {name} also runs on an undo, and may write other values.")
    return True, gaps


def note_totals(catalog: Catalog, relations: list[Relation], tables: list[Table]) -> None:
    """A restored row already holds its totals, to which its children's triggers would add."""
    by_name = {table["name"]: table for table in tables if table["undoable"]}
    restored = {each: by_name[each.resource] for each in relations if each.resource in by_name}
    parents = {
        catalog[key.parent]
        for child, table in restored.items()
        if _commands(table) & child.triggered_by
        for key in child.foreign_keys
        if catalog[key.child] is child
    }
    for parent in parents & restored.keys():
        if _may(parent, "UPDATE"):
            restored[parent]["set_again"] = [
                n
                for n, column in enumerate(parent.columns)
                if not (n in parent.key or column.generated or column.always_identity)
            ]


def inverse(effect: Json) -> Json | None:
    """One statement, so that foreign keys are checked only once every table is restored."""
    parts: list[str] = []
    params: list[str] = []
    for action in _INVERSES:
        for table, own in _restorable(cast(Effect, effect)):
            rows = [row for row in own if effects.action(row) == action]
            given = f"json_array_elements(${len(params) + 1}::json) given"
            if rows and (made := _statement(table, rows, given)):
                parts.append(f"part_{len(parts) + 1} AS (\n  {made[0]}\n  RETURNING 1\n)")
                params.append(json.dumps(made[1], ensure_ascii=False))
    if not parts:
        return None
    counts = [f"(SELECT count(*) FROM part_{n}) AS part_{n}" for n in range(1, len(parts) + 1)]
    sql = [f"WITH {', '.join(parts)}\nSELECT {', '.join(counts)}"]
    for table, own in _restorable(cast(Effect, effect)):
        if made := _once_more(table, own, f"json_array_elements(${len(params) + 1}::json) given"):
            sql.append(made[0])
            params.append(json.dumps(made[1], ensure_ascii=False))
    return {"sql": ";\n".join(sql), "params": params}


def require_unchanged(session: Session, effect: Effect) -> None:
    for table, rows in _restorable(effect):
        try:
            changed = len(rows) - len(readback.as_left(session, table, rows, whole=True))
        except ServerError:
            raise Outdated(f"{table['name']} is no longer as it was. Nothing is undone.") from None
        if changed:
            count = "1 row has" if changed == 1 else f"{changed:,} rows have"
            raise Outdated(f"In {table['name']}, {count} changed since. Nothing is undone.")


def require_no_more(effect: Effect, undo: Sequence[Table]) -> None:
    """Deleting a row that was inserted would take along the rows that refer to it by now."""
    earlier = {table["name"]: table["rows"] for table in effect["tables"]}
    for table in undo:
        ours = {tuple(row["after"] or ()) for row in earlier.get(table["name"], ())}
        if any(row["before"] and tuple(row["before"]) not in ours for row in _own(table)):
            outdated = Outdated(
                f"Rows in {table['name']} have come to depend on it since, and would be changed "
                "too. Nothing is undone."
            )
            outdated.across_tables = True
            raise outdated


def _restorable(effect: Effect) -> Iterator[tuple[Table, list[Row]]]:
    return ((table, _own(table)) for table in effect["tables"] if table["undoable"])


def _own(table: Table) -> list[Row]:
    """A trigger runs again on the undo, and so keeps its totals and its log itself."""
    return [row for row in table["rows"] if row["by"] != "trigger"]


def _commands(table: Table) -> set[str]:
    return {_INVERSES[effects.action(row)] for row in _own(table)}


def _may(relation: Relation, command: str) -> bool:
    return relation.session.value(_MAY, relation.oid, command, _IN_POLICIES[command]) == "t"


def _pass_a_unique_value_on(relation: Relation, rows: list[Row]) -> bool:
    """One UPDATE puts them all back, in an order that the server chooses."""
    pairs = [(row["before"], row["after"]) for row in rows if row["before"] and row["after"]]
    for positions in relation.unique if len(pairs) > 1 else ():
        moves = [[tuple(side[n] for n in positions) for side in pair] for pair in pairs]
        taken = {new for old, new in moves if old != new and any(new)}
        if any(old in taken for old, new in moves if old != new):
            return True
    return False


def _changed(table: Table, rows: list[Row]) -> list[int]:
    pairs = [(row["before"], row["after"]) for row in rows if row["before"] and row["after"]]
    return [
        position
        for position in range(len(table["columns"]))
        if position not in table["generated"] and any(a[position] != b[position] for a, b in pairs)
    ]


def _statement(table: Table, rows: list[Row], given: str) -> tuple[str, list[Values]] | None:
    """The SQL for rows of one kind, and the items of its parameter."""
    shape, action = Shape.stored(table), effects.action(rows[0])
    if action == "deleted":
        key, restored = [], [n for n in range(len(shape.columns)) if n not in table["generated"]]
    else:
        key, restored = shape.key, _changed(table, rows)
    names, values, terms = _terms(shape, [*key, *restored])
    found = " AND ".join(f"t.{term}" for term in terms[: len(key)])
    if action == "deleted":
        sql = (
            f"INSERT INTO {table['sql']} ({', '.join(names)}) OVERRIDING SYSTEM VALUE\n"
            f"  SELECT {', '.join(values)}\n  FROM {given}"
        )
    elif action == "inserted":
        sql = f"DELETE FROM {shape.source} t USING {given}\n  WHERE {found}"
    elif restored:
        settings = ", ".join(terms[len(key) :])
        sql = f"UPDATE {shape.source} t SET {settings}\n  FROM {given}\n  WHERE {found}"
    else:
        return None
    return sql, [
        [*((row["after"] or [])[n] for n in key), *((row["before"] or [])[n] for n in restored)]
        for row in rows
    ]


def _once_more(table: Table, rows: list[Row], given: str) -> tuple[str, list[Values]] | None:
    """As `_statement`, for the restored rows that a trigger has meanwhile changed."""
    shape, again = Shape.stored(table), table.get("set_again")
    wanted = [row["before"] for row in rows if row["before"]]
    if not (again and wanted):
        return None
    positions, keyed = [*shape.key, *again], len(shape.key)
    _, values, terms = _terms(shape, positions)
    found = " AND ".join(f"t.{term}" for term in terms[:keyed])
    # As text, since not every type has an equality.
    held, due = (
        f"pg_catalog.concat(ROW({each}))"
        for each in (shape.names(again), ", ".join(values[keyed:]))
    )
    sql = (
        f"UPDATE {shape.source} t SET {', '.join(terms[keyed:])}\n  FROM {given}\n"
        f"  WHERE {found} AND {held} <> {due}"
    )
    return sql, [[before[n] for n in positions] for before in wanted]


def _terms(shape: Shape, positions: list[int]) -> tuple[list[str], list[str], list[str]]:
    """The columns, their values in an item of `given`, and `column = value` for each."""
    names = [quoted(shape.columns[position]) for position in positions]
    values = [f"(given.value->>{n})::{shape.types[at]}" for n, at in enumerate(positions)]
    return names, values, [f"{name} = {value}" for name, value in zip(names, values, strict=True)]
