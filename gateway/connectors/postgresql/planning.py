"""What a call of `execute` is about, and whether it is safe to rehearse."""

import re
from dataclasses import dataclass, field, replace

from postgast import pg_query_pb2 as pb

from approvals.types import Json
from gateway.config.databases import Database
from gateway.config.targets import Target

from ..rehearsals import Inspection, Rejected
from . import (
    admission,
    cascades,
    ddl,
    dependents,
    functions,
    probes,
    sensitive,
    statements,
    survey,
    values,
)
from .cascades import Blow
from .catalog import FIRST_USER_OID, Catalog, Relation, resource, resource_of
from .effects import Held, listing, short
from .statements import Statement
from .survey import Survey
from .values import Bound

_ROW_LOCKS = "ROW EXCLUSIVE: reads go on, and writes to the same rows wait until it ends."


@dataclass(frozen=True)
class Plan:
    statements: tuple[Statement, ...]
    inspection: Inspection
    survey: Survey
    # The relations that it may change, cascades included.
    reach: list[Relation] = field(default_factory=list)
    # Why it is not rehearsed, if so.
    why: list[str] = field(default_factory=list)
    reaches_outside: bool = False

    def held(self, catalog: Catalog) -> Held:
        first = self.statements[0]
        return Held(
            why=self.why,
            reaches_outside=self.reaches_outside,
            lock=ddl.lock_in_words(first) if first.is_ddl else _ROW_LOCKS,
            relations=[dependents.facts(catalog, each) for each in self.reach],
        )

    def unrehearsed(self, why: list[str], changes: list[str]) -> "Plan":
        """Nothing will show which tables its cascades reach, so all that they could are named."""
        every = sorted({*self.inspection.changes, *changes, *(r.resource for r in self.reach)})
        inspection = replace(self.inspection, changes=every, destructive=True, idempotent=False)
        return replace(self, inspection=inspection, why=why, reaches_outside=True)

    @property
    def title(self) -> str:
        """For a call that was not rehearsed. The kind comes from the parser, not from the text."""
        kinds = dict.fromkeys(_kind(each) for each in self.statements)
        names = [short(name) for name in self.inspection.changes]
        names = names if len(names) < 5 else [*names[:3], f"{len(names) - 3} others"]
        return f"Runs {listing([*kinds])}{f' on {listing(names)}' if names else ''}, unrehearsed"


def plan(catalog: Catalog, arguments: Json, settings: Target) -> Plan:
    """Call it first in its transaction. Raises Rejected for what the SQL alone shows."""
    found, params = admission.write(arguments["sql"]), arguments.get("params", [])
    values.check_count(found, params)
    if found[0].is_ddl:
        return _for_ddl(catalog, found[0], settings)
    surveyed = survey.take(catalog, found, params, settings)
    changes = [change for statement in found for change in statement.changes]
    calls = surveyed.calls
    if not (changes or calls.unknown or calls.listed or surveyed.rejection):
        surveyed.rejection = Rejected("This only reads. Use query.")
    deletes = any(map(probes.deletes, changes))
    inspection = Inspection(
        reads=surveyed.reads,
        # A call of a function alone is about that function.
        changes=surveyed.changes or sorted(calls.unknown | calls.listed),
        unbounded=_reads_any_table(calls),
        destructive=deletes,
        rejection=surveyed.rejection,
        idempotent=bool(changes) and all(map(_is_idempotent, changes)),
        perhaps_sensitive=sensitive.perhaps_given(found, params, surveyed, settings),
    )
    assigned = frozenset(each.name for change in changes for each in probes.assignments(change))
    blows: list[Blow] = [assigned, *([None] if deletes else [])]
    reached = cascades.reach(catalog, [(each, b) for each in surveyed.targets for b in blows])
    made = Plan(found, inspection, surveyed, sorted(reached, key=resource_of))
    why = _objections(catalog, made, settings)
    return made.unrehearsed(why, []) if why else made


def _objections(catalog: Catalog, made: Plan, settings: Database) -> list[str]:
    why = []
    if unknown := sorted(made.survey.calls.unknown):
        why.append(f"It may call {listing(unknown)}, which is not known to be harmless.")
    involved = {*made.survey.sources, *made.reach}
    members = [oid for each in involved for oid in each.family]
    foreign = "SELECT ftrelid::int8 FROM pg_catalog.pg_foreign_table WHERE ftrelid = ANY($1::oid[])"
    for each in catalog.relations(
        row["ftrelid"] for row in catalog.session.records(foreign, members)
    ):
        why.append(f"{each.resource} is a foreign table: what it does elsewhere may not roll back.")
    if not settings.rehearse:
        why.append("The configuration says `rehearse: false` for this database.")
    elif excepted := [
        each.resource for each in made.reach if not settings.rehearses(each.resource)
    ]:
        why.append(f"The configuration says `rehearse: false` for {listing(excepted)}.")
    if any(each.oid < FIRST_USER_OID for each in made.survey.targets):
        why.append("It changes a system catalog.")
    if catalog.session.value("SHOW track_counts") != "on":
        why.append("The server does not count changed rows, because `track_counts` is off.")
    return why


def _for_ddl(catalog: Catalog, statement: Statement, settings: Database) -> Plan:
    if statement.params:
        raise Rejected("A statement on the schema takes no parameters.")
    named = {
        name: found if isinstance(found, str) else dependents.table_of(catalog, found)
        for name, found in catalog.named(ddl.names(statement)).items()
        if not (isinstance(found, str) and not name[0] and name[1] in statement.ctes)
    }
    made = ddl.made_from_a_query(statement)
    changed = [found for name, found in named.items() if made in (None, name)]
    reach = set(catalog.with_heirs(each for each in changed if isinstance(each, Relation)))
    renamed = [new for each in reach if (new := ddl.new_name(statement, each.schema, each.name))]
    truncating = isinstance(statement.node, pb.TruncateStmt)
    if ddl.cascades(statement):
        reach = dependents.swept_along(catalog, reach, truncating=truncating)
    calls = functions.judge(catalog.session, [statement], settings.functions)
    selected = [found for name, found in named.items() if made not in (None, name)]
    sources = dependents.read_through(catalog, (r for r in selected if isinstance(r, Relation)))
    inspection = Inspection(
        reads=sorted({*map(resource_of, (*selected, *sources)), *(calls.reads if made else ())}),
        changes=sorted({*map(resource_of, (*changed, *reach)), *(resource(*n) for n in renamed)}),
        unbounded=_reads_any_table(calls) or not ddl.keeps_to_its_relations(statement),
        destructive=True,
        rejection=survey.never_read(sources),
    )
    what = "TRUNCATE" if truncating else "a change of the schema"
    why = [f"Even a trial of {what} could lock others out of a table."]
    if calls.unknown:
        why.append(
            f"It may call {listing(sorted(calls.unknown))}, which is not known to be harmless."
        )
    surveyed = Survey(bound=[Bound(statement, [], [])])
    ordered = sorted(reach, key=resource_of)
    return Plan((statement,), inspection, surveyed, ordered, why, bool(calls.unknown))


def _reads_any_table(calls: functions.Judged) -> bool:
    return any(functions.READS_ANY_TABLE.fullmatch(n.rpartition(".")[2]) for n in calls.unknown)


def _is_idempotent(change: statements.Change) -> bool:
    """A deletion, or an update to values that do not depend on what is there."""
    if isinstance(change, pb.InsertStmt | pb.MergeStmt):
        return False
    parts = (part for each in probes.assignments(change) for part in statements.parts(each.val))
    return not any(isinstance(part, pb.ColumnRef | pb.SubLink) for part in parts)


def _kind(statement: Statement) -> str:
    """Such as `ALTER TABLE`, from the name of the parser's node."""
    node = statement.changes[0] if statement.changes and not statement.is_ddl else statement.node
    special = {
        pb.CreateStmt: "CREATE TABLE",
        pb.IndexStmt: "CREATE INDEX",
        pb.ViewStmt: "CREATE VIEW",
        pb.CreateTrigStmt: "CREATE TRIGGER",
        pb.VacuumStmt: "ANALYZE",
        pb.GrantStmt: "GRANT or REVOKE",
    }
    if isinstance(node, pb.DropStmt):
        return "DROP " + str(pb.ObjectType.Name(node.remove_type)).removeprefix("OBJECT_").replace(
            "_", " "
        )
    words = re.findall("[A-Z][a-z]*", type(node).__name__.removesuffix("Stmt"))
    return special.get(type(node)) or " ".join(words).upper()
