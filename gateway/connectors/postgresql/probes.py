"""SELECTs that find the rows which a change will touch, and change none."""

from collections.abc import Iterable
from typing import Any

import postgast
from postgast import pg_query_pb2 as pb

from . import statements
from .statements import Change, Statement


def alias_of(change: Change) -> str:
    return statements.quoted(change.relation.alias.aliasname or change.relation.relname)


def deletes(change: Change) -> bool:
    if isinstance(change, pb.MergeStmt):
        return any(each.command_type == pb.CMD_DELETE for each in _clauses(change))
    return isinstance(change, pb.DeleteStmt)


def assignments(change: Change) -> list[pb.ResTarget]:
    """What it sets in rows that exist."""
    targets: Iterable[pb.Node] = ()
    if isinstance(change, pb.UpdateStmt):
        targets = change.target_list
    elif isinstance(change, pb.InsertStmt):
        targets = change.on_conflict_clause.target_list
    elif isinstance(change, pb.MergeStmt):
        updates = [each for each in _clauses(change) if each.command_type == pb.CMD_UPDATE]
        targets = [target for each in updates for target in each.target_list]
    return [target.res_target for target in targets]


def existing(statement: Statement, change: Change, *, places: bool, limit: int) -> str | None:
    """For the rows that it updates or deletes. With `places` it gives `tableoid` and `ctid`."""
    match change:
        case pb.UpdateStmt():
            joined, condition = list(change.from_clause), change.where_clause
        case pb.DeleteStmt():
            joined, condition = list(change.using_clause), change.where_clause
        case pb.MergeStmt() if deletes(change) or assignments(change):
            joined, condition = [change.source_relation], change.join_condition
        case _:
            return None
    alias = alias_of(change)
    columns = f"{alias}.tableoid, {alias}.ctid" if places else ""
    where = "WHERE EXISTS (SELECT)" if joined else ""
    probe = _parsed(f"SELECT {columns} FROM t {where} LIMIT {limit}")
    select = probe.select_stmt
    select.from_clause[0].range_var.CopyFrom(change.relation)
    filtered = select.where_clause.sub_link.subselect.select_stmt if joined else select
    filtered.from_clause.extend(joined)
    if condition.WhichOneof("node"):
        filtered.where_clause.CopyFrom(condition)
    return _with_its_ctes(probe, statement, change)


def incoming(statement: Statement, change: Change, *, limit: int) -> str | None:
    """For the rows that it is given to insert. It has no columns."""
    probe = _parsed(f"SELECT FROM (SELECT) given LIMIT {limit}")
    given = probe.select_stmt.from_clause[0]
    if isinstance(change, pb.InsertStmt) and change.HasField("select_stmt"):
        if change.select_stmt.select_stmt.values_lists:
            return None
        given.range_subselect.subquery.CopyFrom(change.select_stmt)
    elif isinstance(change, pb.MergeStmt):
        if not any(each.command_type == pb.CMD_INSERT for each in _clauses(change)):
            return None
        given.CopyFrom(change.source_relation)
    else:
        return None
    return _with_its_ctes(probe, statement, change)


def _with_its_ctes(probe: pb.Node, statement: Statement, change: Change) -> str | None:
    """None if it needs a CTE that writes: without that, the name could find a table instead."""
    owners = [change] if change is statement.node else [statement.node, change]
    ours = probe.select_stmt.with_clause
    left_out: set[str] = set()
    for owner in owners:
        for cte in owner.with_clause.ctes:
            if not cte.common_table_expr.ctequery.HasField("select_stmt") or _names(cte) & left_out:
                left_out.add(cte.common_table_expr.ctename)
            elif _precedes(cte, change, owner):
                ours.ctes.append(cte)
                ours.recursive |= owner.with_clause.recursive
    return None if _names(probe) & left_out else statements.text_of(probe)


def _precedes(cte: pb.Node, change: Change, owner: Any) -> bool:
    """A change inside a WITH sees only the CTEs before it, unless the WITH is recursive."""
    earlier = cte.common_table_expr.location < change.relation.location
    return bool(earlier or owner.with_clause.recursive)


def _names(node: pb.Node) -> set[str]:
    found = (part for part in statements.parts(node) if isinstance(part, pb.RangeVar))
    return {each.relname for each in found if not each.schemaname}


def _clauses(change: pb.MergeStmt) -> list[pb.MergeWhenClause]:
    return [each.merge_when_clause for each in change.merge_when_clauses]


def _parsed(sql: str) -> pb.Node:
    return postgast.parse(sql).stmts[0].stmt
