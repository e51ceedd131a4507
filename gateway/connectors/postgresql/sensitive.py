"""Which columns are `sensitive`, and whether a statement could put their values elsewhere."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import postgast
from google.protobuf.message import Message
from postgast import pg_query_pb2 as pb

from gateway.config.targets import Target

from . import statements
from .catalog import Relation
from .definitions import EXECUTE
from .statements import Statement
from .survey import Survey

# They choose rows, and no value comes out of them.
_CONDITIONS = {"where_clause", "quals", "join_condition"}
_ROWS_WITHOUT_A_TABLE = {"old", "new", "excluded"}


def _listed(settings: Target) -> set[str]:
    contract = settings.tools.get(EXECUTE)
    return {
        name.lower() for name in (*settings.sensitive, *(contract.sensitive if contract else ()))
    }


def positions(relation: Relation, settings: Target) -> list[int]:
    listed = _listed(settings)
    starts = ("", f"{relation.name}.", f"{relation.resource}.")
    return [
        position
        for position, column in enumerate(relation.columns if listed else ())
        if any(f"{start}{column.name}".lower() in listed for start in starts)
    ]


def names(relations: Sequence[Relation], settings: Target) -> set[str]:
    return {each.columns[n].name for each in relations for n in positions(each, settings)}


def perhaps_given(
    found: Sequence[Statement], params: Sequence[object], survey: Survey, settings: Target
) -> list[str]:
    """Every value of a call that names a sensitive column, or may fill one by its position."""
    if not (columns := {name.rpartition(".")[2] for name in _listed(settings)}):
        return []
    named = re.compile(rf"(?<!\w)({'|'.join(map(re.escape, columns))})(?!\w)", re.IGNORECASE)
    by_position = any(
        isinstance(change, pb.MergeStmt) or (isinstance(change, pb.InsertStmt) and not change.cols)
        for each in found
        for change in each.changes
    )
    has_one = survey.rejection or names(survey.targets, settings)  # Its table may be yet to come.
    if not (any(named.search(each.text) for each in found) or (by_position and has_one)):
        return []
    return sorted({*map(str, params), *(value for each in found for value in each.constants)})


class Exposure:
    """It goes by name, and so errs towards masking."""

    def __init__(self, survey: Survey, settings: Target) -> None:
        involved = [*survey.sources, *survey.targets]
        self.names = names(involved, settings)
        self._statements = [bound.statement for bound in survey.bound] if self.names else []
        self._columns = {c.name for each in involved if self.names for c in each.columns}
        self._through_a_view = any(each.kind == "v" for each in involved)
        # Masked in whichever table the call sets them.
        self._safe_to_set = set(self.names)
        for each in survey.targets if self.names else ():
            self._safe_to_set -= {column.name for column in each.columns} - names([each], settings)

    @cached_property
    def in_rows(self) -> bool:
        """Whether what the call writes may be made from a sensitive value."""
        return any(self._draws(each, self._written(each)) for each in self._statements)

    def in_result(self, statement: Statement) -> bool:
        """Whether it may return such a value under another name."""
        node = statement.node
        if self.in_rows or not (self.names and isinstance(node, statements.Change)):
            return self.in_rows
        items = [each.res_target for each in node.returning_clause.exprs]
        renaming = self._through_a_view or _renames(statement)
        made = [each for each in items if renaming or not self._keeps_its_name(each)]
        return self._draws(statement, made)

    def _keeps_its_name(self, item: pb.ResTarget) -> bool:
        if item.name or not (fields := item.val.column_ref.fields):
            return False
        return fields[-1].HasField("a_star") or fields[-1].string.sval in self.names

    def _written(self, statement: Statement) -> list[Any]:
        """Its parts, less its RETURNING and what it sets a sensitive column to."""
        node, found = statement.node, []
        for name, child in _children(node):
            if name == "on_conflict_clause":
                found += [each for n, each in _children(child) if n == "target_list"]
            elif name != "returning_clause":
                found.append(child)
        sets = not isinstance(node, pb.SelectStmt)
        return [
            each
            for each in found
            if not (sets and isinstance(each, pb.ResTarget) and each.name in self._safe_to_set)
        ]

    def _draws(self, statement: Statement, parts: list[Any]) -> bool:
        rows = _row_names(statement)
        any_name = self._through_a_view or _renames(statement)
        waiting = list(parts)
        while waiting:
            if not isinstance(part := waiting.pop(), pb.ColumnRef):
                waiting += [child for _, child in _children(part)]
                continue
            if any_name or part.fields[-1].HasField("a_star"):
                return True
            row, name = statements.name(part.fields)
            # `c.to_json` calls a function on the whole row.
            if name in self.names | rows or (row in rows and name not in self._columns):
                return True
        return False


def _children(node: Any) -> Iterator[tuple[str, Any]]:
    for field, value in node.ListFields():
        if field.message_type and field.name not in _CONDITIONS:
            for child in [value] if isinstance(value, Message) else value:
                yield field.name, postgast.unwrap_node(child)


def _aliases(statement: Statement) -> list[pb.Alias]:
    parts = statements.parts(statement.node)
    return [each.alias for each in parts if isinstance(each, pb.RangeVar | pb.JoinExpr)]


def _renames(statement: Statement) -> bool:
    return any(alias.colnames for alias in _aliases(statement))


def _row_names(statement: Statement) -> set[str]:
    """What may stand for a whole row."""
    parts = statements.parts(statement.node)
    given = {each.value for each in parts if isinstance(each, pb.ReturningOption)}
    given |= {alias.aliasname for alias in _aliases(statement) if alias.aliasname}
    return {*_ROWS_WITHOUT_A_TABLE, *given, *(name for _, name in statement.relations)}
