"""Running the statements, and noting where the rows are that they will probably have changed."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace

from postgast import pg_query_pb2 as pb

from ..rehearsals import TooMuch
from . import cascades, probes
from .cascades import Blow
from .catalog import Catalog, Relation
from .effects import Cause
from .session import Answer, ServerError
from .statements import Change
from .values import Bound
from .versions import Version, found_in


class TooManyRows(TooMuch):
    def __init__(self, limit: int) -> None:
        super().__init__(
            f"It would touch more than {limit:,} rows, cascades included. Change fewer at a time."
        )


@dataclass
class Leads:
    """For one table. A lead proves nothing: `finding` checks each against the server."""

    causes: dict[Version, Cause] = field(default_factory=dict)
    # Those that a DELETE was aimed at, or an INSERT made: no half of an update.
    unpaired: set[Version] = field(default_factory=set)
    changes: list[Change] = field(default_factory=list)
    # A statement changes it and cannot say which rows, so rows without a lead are its own.
    blind: bool = False


class Run:
    def __init__(
        self, catalog: Catalog, targets: list[Relation], max_rows: int, *, under_policies: bool
    ) -> None:
        """`under_policies`: ask for the changed rows back where row-level security applies too."""
        self._under_policies = under_policies
        self._catalog, self._session = catalog, catalog.session
        self._targets, self._max_rows = targets, max_rows
        self.leads: dict[Relation, Leads] = defaultdict(Leads)
        self._existing: set[Version] = set()
        self._named: dict[tuple[str, str], Relation | str] = {}

    def statement(self, bound: Bound) -> Answer:
        statement, returning = bound.statement, ""
        for change in statement.changes:
            relation = self._relation(change)
            self.leads[relation].changes.append(change)
            self._look_ahead(bound, change, relation)
            plain = relation.holds_rows and not relation.has_rules
            can_return = plain and relation.readable and not isinstance(change, pb.MergeStmt)
            can_return = can_return and (self._under_policies or not relation.hides_rows)
            if change is statement.node and can_return:
                returning = probes.alias_of(change)
            else:
                for each in [relation] if plain else self._targets:
                    self.leads[each].blind = True
        if not returning:
            return bound.run(self._session)
        # On a new line, since the statement may end in a comment.
        start = "," if statement.node.HasField("returning_clause") else "RETURNING"
        text = f"{statement.text}\n{start} {returning}.tableoid, {returning}.ctid"
        answer = bound.run(self._session, text)
        if len(answer.rows) > self._max_rows:
            raise TooManyRows(self._max_rows)
        whole = not (
            isinstance(statement.node, pb.UpdateStmt) or probes.assignments(statement.node)
        )
        self._note(found_in(answer), "statement", unpaired=whole)
        rows = [row[:-2] for row in answer.rows]
        return replace(answer, columns=answer.columns[:-2], types=answer.types[:-2], rows=rows)

    def _relation(self, change: Change) -> Relation:
        name = change.relation.schemaname, change.relation.relname
        if name not in self._named:
            self._named |= self._catalog.named([name])
        relation = self._named[name]
        assert isinstance(relation, Relation)  # The server has resolved and locked it.
        return relation

    def _look_ahead(self, bound: Bound, change: Change, relation: Relation) -> None:
        """So that too many rows are refused before any is changed."""
        limit, statement = self._max_rows + 1, bound.statement
        self._probe(bound, probes.incoming(statement, change, limit=limit))
        if not relation.readable:
            return
        places = relation.holds_rows
        answer = self._probe(bound, probes.existing(statement, change, places=places, limit=limit))
        if answer and places:
            columns = frozenset(each.name for each in probes.assignments(change))
            self._follow(found_in(answer), None if probes.deletes(change) else columns)

    def _probe(self, bound: Bound, text: str | None) -> Answer | None:
        """If it fails, the statement itself will say why."""
        answer = None
        if text:
            with suppress(ServerError), self._session.savepoint():
                answer = bound.run(self._session, text)
        if answer and len(answer.rows) > self._max_rows:
            raise TooManyRows(self._max_rows)
        return answer

    def _follow(self, versions: list[Version], blow: Blow) -> None:
        waiting: list[tuple[list[Version], Blow, Cause]] = [(versions, blow, "statement")]
        seen: set[tuple[Version, Blow]] = set()
        while waiting:
            versions, blow, cause = waiting.pop()
            fresh = [version for version in versions if (version, blow) not in seen]
            seen.update((version, blow) for version in fresh)
            self._existing.update(fresh)
            if len(self._existing) > self._max_rows:
                raise TooManyRows(self._max_rows)
            for parent, rows in self._note(fresh, cause, unpaired=blow is None).items():
                for key, onward in cascades.onward(self._catalog, parent, blow):
                    with suppress(ServerError), self._session.savepoint():
                        found = cascades.children(
                            self._catalog, key, rows, limit=self._max_rows + 1
                        )
                        waiting.append((found, onward, "cascade"))

    def _note(
        self, versions: list[Version], cause: Cause, *, unpaired: bool
    ) -> dict[Relation, list[Version]]:
        relations = {leaf: self._catalog[int(leaf)] for leaf in {leaf for leaf, _ in versions}}
        grouped = defaultdict(list)
        for version in versions:
            grouped[relations[version[0]]].append(version)
        for relation, found in grouped.items():
            leads = self.leads[relation]
            leads.causes = dict.fromkeys(found, cause) | leads.causes
            leads.unpaired.update(found if unpaired else ())
        return grouped
