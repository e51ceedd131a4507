"""Running a call of `execute` and rolling it back, to see what it would do."""

import time
from contextlib import suppress
from dataclasses import replace

import orjson

from approvals.types import Json

from ..rehearsals import Busy, Inspection, Rehearsal, Rejected, TooMuch
from . import capturing, effects, planning, undoing, varying
from .capturing import Captured, Uncapturable
from .catalog import Catalog
from .database import Database
from .effects import Effect, Held, Table
from .planning import Plan
from .session import Session

TRIES = 2


def inspect(database: Database, arguments: Json) -> Inspection:
    with database.open() as session:
        return planning.plan(Catalog(session), arguments, database.settings).inspection


def rehearse(database: Database, arguments: Json, undoes: Effect | None) -> Rehearsal:
    for _ in range(TRIES - 1):
        with suppress(Busy, varying.Unrepeatable):
            return _rehearse(database, arguments, undoes)
    try:
        return _rehearse(database, arguments, undoes)
    except varying.Unrepeatable:
        raise Rejected(
            "Two rehearsals changed different rows, so no preview could hold. Choose the rows "
            "by their keys, and not by chance or by the clock."
        ) from None


def premises(database: Database, plan: Plan, held: Held | None) -> Json:
    found = plan.inspection
    return {
        "address": database.dsn.address,
        "reads": list(found.reads),
        "changes": list(found.changes),
        "why": plan.why,
        "dependents": held and {each["name"]: each["dependents"] for each in held["relations"]},
    }


def require_room(database: Database, tables: list[Table]) -> None:
    if len(orjson.dumps(tables)) > database.max_bytes:
        raise TooMuch(
            f"The rows that it would change hold more than {database.max_bytes:,} bytes. "
            "Change fewer at a time."
        )


def _rehearse(database: Database, arguments: Json, undoes: Effect | None) -> Rehearsal:
    settings, hints = database.settings, undoes["tables"] if undoes else []
    with database.open() as then:
        snapshot = then.value("SELECT pg_export_snapshot()")
        if undoes:
            _require_undoable(database, then, undoes)
        with database.open(writing=True, snapshot=snapshot) as now:
            catalog = Catalog(now)
            plan = planning.plan(catalog, arguments, settings)
            if plan.inspection.rejection:
                raise plan.inspection.rejection
            if plan.why:
                return _held(database, plan, plan, plan.held(catalog), undoes)
            try:
                first = capturing.capture(catalog, then, plan.survey, settings, hints)
            except Uncapturable as error:
                late = plan.unrehearsed([str(error)], error.changes)
                return _held(database, plan, late, late.held(catalog), undoes)
        require_room(database, first.tables)
        if undoes:
            undoing.require_no_more(undoes, first.tables)
        if any(row["after"] for table in first.tables for row in table["rows"]):
            if varying.hold_this_second(first.tables, first.moments):
                time.sleep(1)  # No row is locked meanwhile.
            # In a new transaction, whose `now()` is another.
            with database.open(writing=True, snapshot=snapshot) as now:
                _mark_what_varies(database, Catalog(now), then, arguments, first)
    return _rehearsed(database, plan, first, arguments, undoing=bool(undoes))


def _require_undoable(database: Database, then: Session, undoes: Effect) -> None:
    if undoes["premises"]["address"] != database.dsn.address:
        raise Rejected("The target is no longer the database in which this ran.")
    undoing.require_unchanged(then, undoes)


def _mark_what_varies(
    database: Database, catalog: Catalog, then: Session, arguments: Json, first: Captured
) -> None:
    plan = planning.plan(catalog, arguments, database.settings)
    if plan.why or plan.inspection.rejection:
        raise varying.Unrepeatable
    try:
        second = capturing.capture(catalog, then, plan.survey, database.settings, first.tables)
    except Uncapturable:
        raise varying.Unrepeatable from None
    draws = any("random" in name for each in plan.statements for _, name in each.functions)
    varying.mark_differences(first.tables, second.tables, by_chance=draws)


def _held(
    database: Database, planned: Plan, plan: Plan, held: Held, undoes: Effect | None
) -> Rehearsal:
    if undoes:
        raise Rejected(f"An undo must be rehearsed, and this one cannot be. {plan.why[0]}")
    effect = Effect(premises=premises(database, planned, held), held=held, tables=[], gaps=[])
    return Rehearsal(plan.inspection, plan.title, "irreversible", None, {}, False, dict(effect))


def _rehearsed(
    database: Database, plan: Plan, captured: Captured, arguments: Json, *, undoing: bool
) -> Rehearsal:
    tables, planned = captured.tables, plan.inspection
    changes = sorted({*planned.changes, *captured.changes})
    deletes = any("deleted" in effects.counts(table) for table in tables)
    restorable = any(table["undoable"] for table in tables)
    effect = Effect(
        premises=premises(database, plan, None), held=None, tables=tables, gaps=captured.gaps
    )
    return Rehearsal(
        inspection=replace(planned, changes=changes, destructive=planned.destructive or deletes),
        summary=effects.in_words(tables),
        reversibility="reversible"
        if not captured.gaps
        else "partial"
        if restorable
        else "irreversible",
        measure={"rows": effects.total(tables), "tables": changes},
        outline=effects.outline(tables),
        verifiable=bool(tables) and all(table["listed"] for table in tables),
        effect=dict(effect),
        sensitive_values=_sensitive_arguments(plan, tables, arguments.get("params", []), undoing),
    )


def _sensitive_arguments(
    plan: Plan, tables: list[Table], params: list[object], undoing: bool
) -> list[str]:
    hidden = effects.sensitive_values(tables)
    if undoing:  # Each of its parameters holds whole rows.
        return list(map(str, params)) if hidden else []
    given = {*map(str, params), *(value for each in plan.statements for value in each.constants)}
    return sorted(given & hidden)
