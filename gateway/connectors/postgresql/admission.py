"""Which statements each tool takes."""

from postgast import pg_query_pb2 as pb

from ..rehearsals import Rejected
from . import statements
from .statements import Statement

_REFUSED = {
    "Transaction control is refused: the statements of one call are one transaction.": (
        pb.TransactionStmt,
    ),
    "COPY is refused. Use INSERT, or query.": (pb.CopyStmt,),
    "DO is refused: nobody can see beforehand what it will do.": (pb.DoStmt,),
    "SET and RESET are refused.": (pb.VariableSetStmt, pb.ConstraintsSetStmt),
    "This only reads. Use query.": (pb.ExplainStmt, pb.VariableShowStmt),
    "This is about a session, and no session outlives a call.": (
        *(pb.ListenStmt, pb.UnlistenStmt, pb.NotifyStmt, pb.LockStmt, pb.DiscardStmt, pb.LoadStmt),
        *(pb.PrepareStmt, pb.ExecuteStmt, pb.DeallocateStmt),
        *(pb.DeclareCursorStmt, pb.FetchStmt, pb.ClosePortalStmt),
    ),
}
_OUTSIDE_A_TRANSACTION = (
    *(pb.CreatedbStmt, pb.DropdbStmt, pb.CreateTableSpaceStmt, pb.DropTableSpaceStmt),
    *(pb.AlterSystemStmt, pb.CheckPointStmt),
)
_NO_TRANSACTION = (
    "This cannot run in a transaction, so nobody could tell afterwards whether it took hold."
)
_ONLY_READS = "query only reads: it takes one SELECT, EXPLAIN of one, or SHOW. Use execute."


def read(sql: str) -> tuple[Statement, Statement | None]:
    """The statement, and the SELECT that it is or explains. Raises Rejected."""
    statement, *others = statements.parse(sql)
    node = statement.node
    if others:
        raise Rejected("query takes one statement.")
    if statement.changes or statement.makes_a_table:
        raise Rejected(_ONLY_READS)
    if statement.locks_rows:
        raise Rejected("A read takes no lock: leave out FOR UPDATE or FOR SHARE.")
    if isinstance(node, pb.SelectStmt):
        return statement, statement
    if isinstance(node, pb.VariableShowStmt):
        return statement, None
    if isinstance(node, pb.ExplainStmt) and node.query.HasField("select_stmt"):
        return statement, statements.of(statements.text_of(node.query), node.query.select_stmt)
    raise Rejected(_ONLY_READS)


def write(sql: str) -> tuple[Statement, ...]:
    """Raises Rejected."""
    found = statements.parse(sql)
    for statement in found:
        for reason, kinds in _REFUSED.items():
            if isinstance(statement.node, kinds):
                raise Rejected(reason)
        if any(name == "set_config" for _, name in statement.functions):
            raise Rejected("set_config is refused, as SET is.")
        if _needs_no_transaction(statement):
            raise Rejected(_NO_TRANSACTION)
        if len(found) > 1 and (statement.is_ddl or not statement.changes):
            raise Rejected("Only INSERT, UPDATE and DELETE can be sent together. Send this alone.")
    return found


def _needs_no_transaction(statement: Statement) -> bool:
    match statement.node:
        case pb.VacuumStmt(is_vacuumcmd=True):
            return True
        case pb.IndexStmt(concurrent=True) | pb.DropStmt(concurrent=True):
            return True
        case pb.ReindexStmt(params=options):
            return any(option.def_elem.defname == "concurrently" for option in options)
    return isinstance(statement.node, _OUTSIDE_A_TRANSACTION)
