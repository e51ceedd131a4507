"""The tool `query`."""

from collections.abc import Sequence
from dataclasses import replace

from approvals.types import Json
from gateway.config.databases import Database

from ..rehearsals import Inspection, Rejected, TooMuch
from . import activity, admission, errors, survey, values
from .catalog import Catalog
from .session import Answer, ServerError, Session, Values
from .survey import Survey
from .values import Bound


def inspect(session: Session, arguments: Json, settings: Database) -> Inspection:
    found = _survey(Catalog(session), arguments, settings)
    return Inspection(found.reads, rejection=found.rejection)


def query(
    session: Session, arguments: Json, granted: Sequence[str], settings: Database, max_bytes: int
) -> Json:
    """Raises Rejected, with a message that the caller may see."""
    catalog = Catalog(session)
    found = _survey(catalog, arguments, settings)
    if not set(found.reads) <= set(granted):
        raise Rejected("The schema changed while this was being checked. Try again.")
    if found.rejection:
        raise found.rejection
    statement, select = admission.read(arguments["sql"])
    bound = replace(found.bound[0], statement=statement) if select else Bound(statement, [], [])
    meter = activity.Meter(catalog)
    try:
        with session.savepoint():
            if select is statement:
                answer, more = _fetch(session, bound, settings.max_read_rows, max_bytes)
            else:
                answer, more = bound.run(session), False
    except ServerError as error:
        safe = not (found.calls.listed or _beyond(meter, granted))
        raise errors.rejected(error) if safe else Rejected(errors.plain(error)) from None
    # A policy may call a function that looks a table up, and gives nothing of it out.
    by_a_policy = any(each.hides_rows for each in found.sources) and not found.calls.listed
    if not by_a_policy and _beyond(meter, granted):
        raise Rejected(
            "A function read a table that it was not known to read, so the result is withheld. "
            "An admin can name that table under the target's `functions`."
        )
    return {**values.table(session, answer, answer.rows), "more": more}


def _survey(catalog: Catalog, arguments: Json, settings: Database) -> Survey:
    statement, select = admission.read(arguments["sql"])
    params = arguments.get("params", [])
    values.check_count([statement], params)
    if select is None:
        return Survey([survey.SETTINGS])
    found = survey.take(catalog, [select], params, settings)
    if found.calls.unknown and not found.rejection:
        found.rejection = Rejected(
            f"It may call {', '.join(sorted(found.calls.unknown))}, which is not known to be "
            "harmless, so it is not run as a read. An admin can list a function under the "
            "target's `functions`."
        )
    return found


def _beyond(meter: activity.Meter, granted: Sequence[str]) -> bool:
    return any(each.resource not in granted for each in meter.touched())


def _fetch(session: Session, bound: Bound, max_rows: int, max_bytes: int) -> tuple[Answer, bool]:
    """In growing batches, so that neither many rows nor wide ones are read far past a limit."""
    bound.run(session, f"DECLARE result NO SCROLL CURSOR FOR {bound.statement.text}")
    rows: list[Values] = []
    size, batch = 0, 2
    while True:
        answer = session.run(f"FETCH {batch} FROM result")
        for row in answer.rows:
            size += sum(len((value or "").encode()) + 5 for value in row) + 3
            if size > max_bytes and not rows:
                raise TooMuch(f"Its first row is larger than {max_bytes:,} bytes. Select less.")
            if size > max_bytes or len(rows) == max_rows:
                return replace(answer, rows=rows), True
            rows.append(row)
        if len(answer.rows) < batch:
            return replace(answer, rows=rows), False
        fitting = (max_bytes - size) * len(rows) // size
        batch = min(8 * len(rows), max_rows - len(rows), fitting) + 1
