"""Which tables a SELECT or a change is about, as the server resolves its names. Nothing is run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from gateway.config.databases import Database

from ..rehearsals import Rejected
from . import activity, errors, functions, statements, values
from .catalog import FIRST_USER_OID, Catalog, Relation, resource_of
from .session import ServerError
from .statements import Statement
from .values import Bound

SETTINGS = "pg_catalog.pg_settings"
# Statistics hold samples of every table's values, and the text of other people's statements.
_NEVER_READ = ("pg_stat", "pg_user_mapping")


@dataclass
class Survey:
    reads: list[str] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)
    rejection: Rejected | None = None
    # The rest is empty where the server did not accept the statements.
    bound: list[Bound] = field(default_factory=list)
    sources: list[Relation] = field(default_factory=list)
    targets: list[Relation] = field(default_factory=list)
    calls: functions.Judged = field(default_factory=functions.Judged)


def take(
    catalog: Catalog, found: Sequence[Statement], params: list[Any], settings: Database
) -> Survey:
    """Call it first in its transaction: any query before it would leave locks that it counts."""
    session = catalog.session
    try:
        with session.savepoint():
            bound = [values.bind(session, statement, params) for statement in found]
    except ServerError as error:
        return _by_name(catalog, found, errors.rejected(error))
    locked = activity.locks(session)
    sources, targets = (
        catalog.with_heirs(activity.tables(catalog, [oid for oid, mode in locked if mode in modes]))
        for modes in (activity.READING, activity.WRITING)
    )
    calls = functions.judge(session, found, settings.functions)
    in_views = functions.judge(session, _views(catalog, [*sources, *targets]), settings.functions)
    calls.unknown |= in_views.unknown
    calls.listed |= in_views.listed
    # A view that filters by a setting does not give the setting out.
    calls.reads |= in_views.reads - {SETTINGS}
    returning = any(c.HasField("returning_clause") for each in found for c in each.changes)
    read = [*sources, *(targets if returning else ())]
    survey = Survey(
        reads=sorted({each.resource for each in read} | calls.reads),
        changes=[each.resource for each in targets],
        bound=bound,
        sources=sources,
        targets=targets,
        calls=calls,
    )
    survey.rejection = never_read(sources)
    return survey


def never_read(sources: Iterable[Relation]) -> Rejected | None:
    if secret := min((r.resource for r in sources if r.name.startswith(_NEVER_READ)), default=""):
        return Rejected(f"{secret} is not read for anyone: it tells of every table and session.")
    return None


def _by_name(catalog: Catalog, found: Sequence[Statement], rejection: Rejected) -> Survey:
    """The error may tell of any table that is named, so each must be granted before it is told."""
    ctes = {("", name) for each in found for name in each.ctes}
    changed = {(c.relation.schemaname, c.relation.relname) for each in found for c in each.changes}
    named = catalog.named({name for each in found for name in each.relations})
    reads = {
        resource_of(relation)
        for name, relation in named.items()
        if name not in changed and not (name in ctes and isinstance(relation, str))
    }
    return Survey(sorted(reads), sorted({resource_of(named[name]) for name in changed}), rejection)


def _views(catalog: Catalog, relations: list[Relation]) -> list[Statement]:
    views = {each.oid for each in relations if each.kind == "v" and each.oid >= FIRST_USER_OID}
    texts = [catalog.session.value("SELECT pg_get_viewdef($1::oid)", oid) for oid in views]
    return [statement for text in texts for statement in statements.parse(text)]
