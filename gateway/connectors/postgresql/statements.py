"""What PostgreSQL's own parser finds in SQL text. Nothing here asks a server."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, TypeAlias

import postgast
from google.protobuf.message import DecodeError
from postgast import pg_query_pb2 as pb

from ..rehearsals import Rejected, TooMuch

Name = tuple[str, str]  # a schema, or "" where none is written, and a name
Change: TypeAlias = pb.InsertStmt | pb.UpdateStmt | pb.DeleteStmt | pb.MergeStmt

MAX_BYTES = 1024 * 1024
MAX_STATEMENTS = 1000
MAX_CHAIN = 4000
_TOO_DEEP = "The statement is nested too deeply. Shorten its longest chain of operators or UNIONs."
_OPERANDS = {pb.IDENT, pb.ICONST, pb.FCONST, pb.SCONST, pb.PARAM, pb.ASCII_46}
_OPENING, _CLOSING = {pb.ASCII_40, pb.ASCII_91}, {pb.ASCII_41, pb.ASCII_93}
_SET_OPERATIONS = {pb.UNION, pb.INTERSECT, pb.EXCEPT}
_SEPARATORS = {pb.ASCII_44, pb.ASCII_59}


@dataclass(eq=False)
class Statement:
    text: str
    node: Any
    # Its INSERT, UPDATE, DELETE and MERGE parts, those in a WITH too.
    changes: list[Change] = field(default_factory=list)
    relations: set[Name] = field(default_factory=set)
    ctes: set[str] = field(default_factory=set)
    functions: set[Name] = field(default_factory=set)
    # `x.name` is a column, or else a call of `name(x)`.
    attributes: set[str] = field(default_factory=set)
    operators: set[Name] = field(default_factory=set)
    casts: set[str] = field(default_factory=set)
    params: set[int] = field(default_factory=set)
    constants: set[str] = field(default_factory=set)
    locks_rows: bool = False
    makes_a_table: bool = False

    @property
    def is_ddl(self) -> bool:
        return self.makes_a_table or not isinstance(self.node, pb.SelectStmt | pb.CallStmt | Change)


@lru_cache(maxsize=4)
def parse(sql: str) -> tuple[Statement, ...]:
    """Raises Rejected."""
    data = sql.encode()
    if len(data) > MAX_BYTES:
        raise TooMuch(f"The SQL is longer than {MAX_BYTES:,} bytes. Send long values as params.")
    try:
        _refuse_long_chains(sql)
        found = postgast.parse(sql).stmts
    except postgast.PgQueryError as error:
        hint = " Write parameters as $1, $2." if "%s" in sql or "?" in sql else ""
        raise Rejected(f"{error.message[:300]}, at character {error.cursorpos}.{hint}") from None
    except DecodeError:
        raise TooMuch(_TOO_DEEP) from None
    if not found:
        raise Rejected("There is no statement in it.")
    if len(found) > MAX_STATEMENTS:
        raise TooMuch(f"It holds more than {MAX_STATEMENTS:,} statements.")
    ends = [raw.stmt_location + raw.stmt_len if raw.stmt_len else None for raw in found]
    return tuple(
        of(data[raw.stmt_location : end].decode(), postgast.unwrap_node(raw.stmt))
        for raw, end in zip(found, ends, strict=True)
    )


def of(text: str, node: Any) -> Statement:
    found = Statement(text, node)
    for part in parts(node):
        match part:
            case pb.Node():
                pass
            case pb.A_Const():
                found.constants.add(part.sval.sval or part.fval.fval or str(part.ival.ival))
            case pb.ColumnRef():
                found.attributes.update(words(part.fields[1:]))
            case pb.A_Indirection():
                found.attributes.update(words(part.indirection))
            case pb.ParamRef():
                found.params.add(part.number)
            case pb.RangeVar():
                found.relations.add((part.schemaname, part.relname))
            case pb.FuncCall():
                found.functions.add(name(part.funcname))
            case pb.A_Expr(name=names) | pb.SubLink(oper_name=names) | pb.SortBy(use_op=names):
                found.operators.update([name(names)] if names else [])
            case pb.TypeName(names=names) if names:
                found.casts.add(name(names)[1])
            case pb.CommonTableExpr():
                found.ctes.add(part.ctename)
            case pb.InsertStmt() | pb.UpdateStmt() | pb.DeleteStmt() | pb.MergeStmt():
                found.changes.append(part)
            case pb.LockingClause():
                found.locks_rows = True
            case pb.IntoClause():
                found.makes_a_table = True
    return found


def parts(node: Any) -> Iterator[Any]:
    return (part for _, part in postgast.walk(node))


def words(nodes: Any) -> list[str]:
    return [node.string.sval for node in nodes if node.HasField("string")]


def name(nodes: Any) -> Name:
    schema, last = ["", "", *words(nodes)][-2:]
    return schema, last


def text_of(node: pb.Node) -> str:
    tree = pb.ParseResult(version=_version(), stmts=[pb.RawStmt(stmt=node)])
    return str(postgast.deparse(tree))


def quoted(*names: str) -> str:
    return ".".join('"' + each.replace('"', '""') + '"' for each in names if each)


@lru_cache(maxsize=1)
def _version() -> int:
    return int(postgast.parse("").version)


def _refuse_long_chains(sql: str) -> None:
    """The parser's library recurses once for each link of `a + b + ...`, until the process dies."""
    if len(sql) <= MAX_CHAIN:
        return
    # For each open bracket: the links since the last comma, set operations, and the deepest part.
    levels = [[0, 0, 0]]
    for token in postgast.scan(sql).tokens:
        level, kind = levels[-1], token.token
        if kind in _OPENING:
            levels.append([0, 0, 0])
        elif kind in _CLOSING and len(levels) > 1:
            inner = levels.pop()
            levels[-1][2] = max(levels[-1][2], sum(inner) + 1)
        elif kind in _SEPARATORS:
            level[0], level[2] = 0, max(level[0], level[2])
        elif kind not in _OPERANDS:
            level[kind in _SET_OPERATIONS] += 1
        if sum(levels[-1]) + len(levels) > MAX_CHAIN:
            raise TooMuch(_TOO_DEEP)
