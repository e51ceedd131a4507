"""Running a call's statements in an open transaction, and working out every row that changed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from gateway.config.targets import Target

from ..rehearsals import Rejected
from . import activity, cascades, effects, errors, pairing, sensitive, undoing, varying
from .catalog import FIRST_USER_OID, Catalog, Relation
from .effects import Row, Table
from .finding import Finder, Views
from .running import Leads, Run, TooManyRows
from .session import Answer, ServerError, Session
from .survey import Survey

# The server counts a row again each time that a statement or a trigger changes it.
_VERSIONS_OF_A_ROW = 4
_NOT_PERMITTED = "42501"
_FOREIGN_KEY_VIOLATED = ("23001", "23503")
_MOMENTS = "SELECT now(), localtimestamp, now() AT TIME ZONE 'UTC'"


class Uncapturable(Exception):
    """It did something that no list of rows can show."""

    def __init__(self, why: str, changes: list[str]) -> None:
        super().__init__(why)
        self.changes = changes


@dataclass(frozen=True)
class Captured:
    transaction: str
    answers: list[Answer]
    tables: list[Table]
    gaps: list[str]
    changes: list[str]  # also a table in which the statements cancel out
    moments: list[datetime]  # the transaction's time, as each kind of column would hold it


def capture(
    catalog: Catalog, then: Session, survey: Survey, settings: Target, hints: Sequence[Table]
) -> Captured:
    """`hints` hold rows that it is expected to change. Raises Rejected or Uncapturable."""
    now = catalog.session
    views = Views(then, now, now.value("SELECT pg_current_xact_id()"))
    run, answers, meter = _run(catalog, survey, settings, under_policies=True)
    changed = meter.changed()
    _require_only_rows(catalog, changed)
    if (
        sum(counted.total() for counted in changed.values())
        > _VERSIONS_OF_A_ROW * settings.max_rows
    ):
        raise TooManyRows(settings.max_rows)

    order = sorted(changed, key=lambda each: (each not in survey.targets, each.resource))
    finders = [Finder(views, relation, changed[relation]) for relation in order]
    _find(catalog, [each for each in finders if each.relation.readable], run.leads, hints)
    moments = [datetime.fromisoformat(text or "") for text in now.run(_MOMENTS).rows[0]]
    paired = {each.relation: pairing.rows(each, run.leads[each.relation]) for each in finders}
    cascades.attribute(catalog, paired)
    tables, gaps, exposing = [], [], sensitive.Exposure(survey, settings).in_rows
    for finder in finders:
        relation, rows = finder.relation, paired[finder.relation]
        varying.mark_clock(relation, rows, run.leads[relation].changes, moments)
        table = _table(finder, rows, settings)
        if exposing:
            table["sensitive"] = sorted({*table["sensitive"], *effects.written(table["rows"])})
        if effects.counts(table):
            table["undoable"], lacking = undoing.prospects(catalog, relation, table, settings)
            tables.append(table)
            gaps += lacking
    undoing.note_totals(catalog, order, tables)
    if effects.total(tables) > settings.max_rows:
        raise TooManyRows(settings.max_rows)
    changes = [each.resource for each in order]
    return Captured(views.transaction, answers, tables, gaps, changes, moments)


def _run(
    catalog: Catalog, survey: Survey, settings: Target, *, under_policies: bool
) -> tuple[Run, list[Answer], activity.Meter]:
    now, meter = catalog.session, activity.Meter(catalog)
    run = Run(catalog, survey.targets, settings.max_rows, under_policies=under_policies)
    try:
        with now.savepoint():
            answers = [run.statement(bound) for bound in survey.bound]
            now.script("SET CONSTRAINTS ALL IMMEDIATE")
    except ServerError as error:
        # A policy may let a row be written and not read, which our own RETURNING would do.
        hidden = any(each.hides_rows for each in survey.targets)
        if under_policies and hidden and error.sqlstate == _NOT_PERMITTED:
            return _run(catalog, survey, settings, under_policies=False)
        touched = [*survey.sources, *survey.targets, *meter.touched()]
        quotes = {*survey.reads, *survey.changes, *(each.resource for each in touched)}
        rejected = errors.rejected(error, sorted(quotes))
        if sensitive.names(touched, settings):
            rejected = Rejected(errors.plain(error))
        rejected.across_tables = error.sqlstate in _FOREIGN_KEY_VIOLATED
        raise rejected from None
    return run, answers, meter


def _require_only_rows(catalog: Catalog, changed: dict[Relation, Counter[str]]) -> None:
    locked = activity.locks(catalog.session)
    strong = [oid for oid, mode in locked if mode not in activity.READING | activity.WRITING]
    written = activity.tables(catalog, [oid for oid, mode in locked if mode in activity.WRITING])
    seized = activity.tables(catalog, strong)
    if seized or any(each.oid < FIRST_USER_OID for each in changed):
        why = "A trigger or a function truncates or locks a table, or changes a system catalog."
    elif any(each.kind == "f" for each in written):
        why = "A trigger or a function writes to a foreign table."
    else:
        return
    known = [*changed, *seized, *(each for each in written if each.kind == "f")]
    raise Uncapturable(why, sorted({each.resource for each in known if each.oid >= FIRST_USER_OID}))


def _find(
    catalog: Catalog, finders: list[Finder], leads: dict[Relation, Leads], hints: Sequence[Table]
) -> None:
    by_relation = {finder.relation: finder for finder in finders}
    for finder in finders:
        finder.follow(leads[finder.relation].causes)
    for finder in finders:
        relation, shape = finder.relation, finder.shape
        for hint in hints:
            if shape.key and (hint["name"], hint["types"]) == (relation.resource, shape.types):
                sides = [side for row in hint["rows"] for side in (row["before"], row["after"])]
                finder.look_up(shape.key, list({shape.key_of(side) for side in sides if side}))
        for key in [] if finder.complete else relation.foreign_keys:
            parent = by_relation.get(catalog[key.parent])
            if catalog[key.child] is relation and parent and cascades.carries(key):
                positions = parent.relation.positions(key.referenced)
                old, new = (
                    {tuple(side[n] for n in positions) for side in sides.values()}
                    for sides in (parent.gone, parent.new)
                )
                finder.look_up(relation.positions(key.columns), list(old - new))
            # A trigger often keeps a total in the row to which the changed ones refer.
            if catalog[key.parent] is relation and (child := by_relation.get(catalog[key.child])):
                positions = child.relation.positions(key.columns)
                sides = [*child.gone.values(), *child.new.values()]
                referred = {tuple(side[n] for n in positions) for side in sides if side}
                finder.look_up(relation.positions(key.referenced), list(referred))
        finder.search()


def _table(finder: Finder, rows: list[Row], settings: Target) -> Table:
    relation, shape, counted = finder.relation, finder.shape, finder.counted
    found = Counter(map(effects.action, rows))
    possible = all(found[action] <= counted[action] for action in ("deleted", "inserted"))
    return Table(
        name=relation.resource,
        sql=relation.sql,
        source=shape.source,
        columns=shape.columns,
        types=shape.types,
        key=shape.key,
        generated=[n for n, column in enumerate(relation.columns) if column.generated],
        sensitive=sensitive.positions(relation, settings),
        rows=rows if possible else [],
        listed=relation.readable and finder.complete and possible,
        counted={action: counted[action] for action in activity.ACTIONS if counted[action]},
        undoable=False,
    )
