"""Running an approved call of `execute`: it commits only if it did what was approved."""

import time
from collections.abc import Callable

from approvals.types import Json

from ..base import Ambiguous, NotSent, Result
from ..masking import PLACEHOLDER
from ..rehearsals import Different, Fate, Prepared, Rejected, TooMuch
from . import capturing, effects, errors, planning, readback, rehearsing, sensitive, values
from .capturing import Captured, Uncapturable
from .catalog import Catalog
from .database import Database
from .effects import Effect, Table
from .planning import Plan
from .running import TooManyRows
from .session import Answer, ServerError, Session

# A crash resets the statistics, and a failover brings another start time.
_LIFE = """
    SELECT concat(extract(epoch FROM pg_postmaster_start_time()), '/',
        extract(epoch FROM pg_stat_get_bgwriter_stat_reset_time()))
"""
_NOT_YET_GIVEN_OUT = "22023"
_BAD_DATA = "22"
_SHORTEST_SOUGHT = 4
_MAY_HAVE_ACTED = (
    " It was rolled back, but what a function, a trigger or a foreign table did outside the "
    "database stays done."
)

Reply = Callable[[Json], Result]
Record = Callable[[Prepared], None]


def run(
    database: Database,
    arguments: Json,
    approved: Effect,
    *,
    exact: bool,
    reply: Reply,
    record: Record,
) -> Result:
    """Raises Rejected, Different or NotSent if nothing took hold, and otherwise Ambiguous."""
    if approved["held"]:
        with database.open(writing=True) as now:
            return _unrehearsed(database, Catalog(now), arguments, approved, reply, record)
    with database.open() as then:
        snapshot = then.value("SELECT pg_export_snapshot()")
        with database.open(writing=True, snapshot=snapshot) as now:
            catalog = Catalog(now)
            plan = _same_plan(database, catalog, arguments, approved)
            try:
                made = capturing.capture(
                    catalog, then, plan.survey, database.settings, approved["tables"]
                )
            except (TooManyRows, Uncapturable):
                raise Different("It would now do more than was rehearsed.", None) from None
            outline = effects.outline(made.tables)
            if how := effects.difference(approved["tables"], made.tables, exact=exact):
                raise Different(how, outline)
            rehearsing.require_room(database, made.tables)
            prepared = Prepared(
                effect={**approved, "tables": made.tables, "gaps": made.gaps},
                outline=outline,
                reply=reply(_told(database, now, plan, made) | {"changed": outline}),
                expected=readback.expected(made.tables),
                unprovable=_unprovable(approved["tables"]),
                receipt=_receipt(database, now),
            )
            record(prepared)
            _commit(now, database.seconds)
    return prepared.reply


def fate(database: Database, receipt: Json) -> Fate:
    if receipt["address"] != database.dsn.address:
        raise NotSent("The target is no longer the database that this was sent to.")
    # As a writer, which a replica that lags would refuse.
    with database.open(writing=True) as session:
        restarted = session.value(_LIFE) != receipt["life"]
        try:
            status = session.value("SELECT pg_xact_status($1::xid8)", receipt["transaction"])
        except ServerError as error:
            lost_in_the_crash = restarted and error.sqlstate == _NOT_YET_GIVEN_OUT
            status = "aborted" if lost_in_the_crash else ""
    if status == "committed":
        return Fate.CLAIMED if restarted else Fate.TOOK_HOLD
    return Fate.CAME_TO_NOTHING if status == "aborted" else Fate.UNDECIDED


def read_back(database: Database, effect: Effect) -> Json:
    if effect["premises"]["address"] != database.dsn.address:
        raise NotSent("The target is no longer the database that this was sent to.")
    with database.open() as session:
        return readback.observed(session, effect["tables"])


def _same_plan(database: Database, catalog: Catalog, arguments: Json, approved: Effect) -> Plan:
    plan = planning.plan(catalog, arguments, database.settings)
    if plan.inspection.rejection:
        raise plan.inspection.rejection
    held = plan.held(catalog) if approved["held"] else None
    if rehearsing.premises(database, plan, held) != approved["premises"]:
        raise Different("The schema around it has changed since it was shown.", None)
    return plan


def _unrehearsed(
    database: Database,
    catalog: Catalog,
    arguments: Json,
    approved: Effect,
    reply: Reply,
    record: Record,
) -> Result:
    now, held = catalog.session, approved["held"]
    assert held
    plan, receipt = _same_plan(database, catalog, arguments, approved), _receipt(database, now)

    def prepared(answers: list[Answer]) -> Prepared:
        # Without rows, since nothing has shown which tables they come from.
        told = reply({"statements": [{"status": answer.status} for answer in answers]})
        why = "It was not rehearsed, so there is nothing to compare the database with."
        return Prepared(dict(approved), {}, told, {}, why, receipt)

    if outside := held["reaches_outside"]:
        record(prepared([]))  # From here on it must not be run again, whatever happens.
    try:
        answers = [bound.run(now) for bound in plan.survey.bound]
        now.script("SET CONSTRAINTS ALL IMMEDIATE")
        record(done := prepared(answers))
    except ServerError as error:
        names_only = not (outside or error.sqlstate.startswith(_BAD_DATA))
        words = str(errors.rejected(error, detail=False)) if names_only else errors.plain(error)
        raise Rejected(words + (_MAY_HAVE_ACTED if outside else "")) from None
    except (NotSent, TooMuch) as error:
        if outside:
            raise Rejected(f"{error}{_MAY_HAVE_ACTED}") from None
        raise
    except TimeoutError:
        if outside:
            raise Rejected(f"The gateway could not record it in time.{_MAY_HAVE_ACTED}") from None
        raise
    _commit(now, database.seconds)
    return done.reply


def _receipt(database: Database, session: Session) -> Json:
    return {
        "address": database.dsn.address,
        "transaction": session.value("SELECT pg_current_xact_id()"),
        "life": session.value(_LIFE),
    }


def _commit(session: Session, seconds: float) -> None:
    session.deadline = time.monotonic() + seconds
    try:
        if session.script("COMMIT").status == "COMMIT":
            return
        why = "It answered with a rollback."
    except (NotSent, TooMuch) as error:
        why = str(error)
    except ServerError as error:
        why = errors.plain(error)
    raise Ambiguous(f"The database did not confirm the COMMIT. {why}")


def _unprovable(tables: list[Table]) -> str:
    if unlisted := [table["name"] for table in tables if not table["listed"]]:
        return f"The rows that changed in {effects.listing(unlisted)} could only be counted."
    return "" if tables else "It changed no rows, so there is nothing to read back."


def _told(database: Database, session: Session, plan: Plan, made: Captured) -> Json:
    """Each statement's status, and the rows of its RETURNING without their sensitive values."""
    exposure, tables = sensitive.Exposure(plan.survey, database.settings), made.tables
    hidden = {value for value in effects.sensitive_values(tables) if len(value) >= _SHORTEST_SOUGHT}
    names = {table["columns"][position] for table in tables for position in table["sensitive"]}
    names |= exposure.names
    told = []
    for bound, answer in zip(plan.survey.bound, made.answers, strict=True):
        returned = values.table(session, answer, answer.rows) if answer.columns else {}
        all_of_it = bool(returned) and exposure.in_result(bound.statement)
        for typed, texts in zip(returned.get("rows", ()), answer.rows, strict=False):
            for n, (name, text) in enumerate(zip(answer.columns, texts, strict=True)):
                if all_of_it or name in names or text in hidden:
                    typed[n] = PLACEHOLDER
        told.append({"status": answer.status, **returned})
    return {"statements": told}
