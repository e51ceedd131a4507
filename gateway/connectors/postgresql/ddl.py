"""What a statement on the schema names, and which lock it takes. Nothing here asks a server."""

from typing import Any

from postgast import pg_query_pb2 as pb

from . import statements
from .statements import Name, Statement

_RELATIONS = {
    *(pb.OBJECT_TABLE, pb.OBJECT_VIEW, pb.OBJECT_MATVIEW, pb.OBJECT_FOREIGN_TABLE),
    *(pb.OBJECT_INDEX, pb.OBJECT_SEQUENCE),
}
_PARTS = {
    pb.OBJECT_COLUMN,
    pb.OBJECT_TABCONSTRAINT,
    pb.OBJECT_TRIGGER,
    pb.OBJECT_POLICY,
    pb.OBJECT_RULE,
}
_ABOUT_RELATIONS = (
    *(pb.CreateStmt, pb.CreateTableAsStmt, pb.SelectStmt, pb.ViewStmt, pb.RefreshMatViewStmt),
    *(pb.AlterTableStmt, pb.RenameStmt, pb.AlterObjectSchemaStmt, pb.DropStmt, pb.TruncateStmt),
    *(pb.IndexStmt, pb.ReindexStmt, pb.ClusterStmt, pb.VacuumStmt, pb.CreateStatsStmt),
    *(pb.CreateSeqStmt, pb.AlterSeqStmt, pb.CreateTrigStmt, pb.RuleStmt, pb.CommentStmt),
    *(pb.CreatePolicyStmt, pb.AlterPolicyStmt, pb.GrantStmt),
)

# From the weakest to the strongest.
LOCKS = {
    "": "None that stops reads or writes.",
    "SHARE UPDATE EXCLUSIVE": "reads and writes go on, and other changes of the schema wait.",
    "SHARE": "writes to the table wait until it ends.",
    "SHARE ROW EXCLUSIVE": "writes to the table wait until it ends.",
    "EXCLUSIVE": "only reads go on until it ends.",
    "ACCESS EXCLUSIVE": "all reads and writes of the table wait until it ends.",
}
_NONE, _MILD, _SHARE, _SHARE_ROW, _EXCLUSIVE, _ALL = LOCKS
_MILD_ALTERATIONS = {
    *(pb.AT_ValidateConstraint, pb.AT_SetStatistics, pb.AT_SetOptions, pb.AT_ResetOptions),
    *(pb.AT_ClusterOn, pb.AT_DropCluster),
}
_TRIGGER_SWITCHES = {
    *(pb.AT_EnableTrig, pb.AT_EnableAlwaysTrig, pb.AT_EnableReplicaTrig, pb.AT_DisableTrig),
    *(pb.AT_EnableTrigAll, pb.AT_DisableTrigAll, pb.AT_EnableTrigUser, pb.AT_DisableTrigUser),
}


def names(statement: Statement) -> set[Name]:
    """The relations that it names. Those of DROP and COMMENT are only words to the parser."""
    node, found = statement.node, set(statement.relations)
    if isinstance(node, pb.DropStmt | pb.CommentStmt):
        dropping = isinstance(node, pb.DropStmt)
        kind = node.remove_type if dropping else node.objtype
        for each in node.objects if dropping else [node.object]:
            if kind in _RELATIONS | _PARTS:
                found.add(statements.name(each.list.items[: -1 if kind in _PARTS else None]))
    return found


def made_from_a_query(statement: Statement) -> Name | None:
    """The table or view that it fills from other tables, which it only reads."""
    if isinstance(statement.node, pb.ViewStmt):
        return statement.node.view.schemaname, statement.node.view.relname
    into = (part for part in statements.parts(statement.node) if isinstance(part, pb.IntoClause))
    found = next(((each.rel.schemaname, each.rel.relname) for each in into), None)
    return None if statement.changes else found


def new_name(statement: Statement, schema: str, name: str) -> tuple[str, str] | None:
    """Where it renames or moves the relation that it names."""
    match statement.node:
        case pb.RenameStmt(rename_type=kind, newname=renamed) if kind in _RELATIONS:
            return schema, renamed
        case pb.AlterObjectSchemaStmt(newschema=moved):
            return moved, name
    return None


def keeps_to_its_relations(statement: Statement) -> bool:
    return isinstance(statement.node, _ABOUT_RELATIONS) and bool(names(statement))


def cascades(statement: Statement) -> bool:
    parts = statements.parts(statement.node)
    return any(getattr(part, "behavior", None) == pb.DROP_CASCADE for part in parts)


def lock(statement: Statement) -> str | None:
    """The strongest that it takes on a table that exists, or None if that is not known."""
    if not keeps_to_its_relations(statement):
        return None
    match node := statement.node:
        case pb.AlterTableStmt():
            return max((_to_alter(each.alter_table_cmd) for each in node.cmds), key=[*LOCKS].index)
        case pb.CreateStmt() if node.HasField("partbound"):
            return _ALL
        case pb.CreateStmt():
            refers = any(map(_is_foreign_key, statements.parts(node)))
            return _SHARE_ROW if refers else _MILD if node.inh_relations else _NONE
        case pb.CreateTableAsStmt() | pb.SelectStmt() | pb.CreateSeqStmt() | pb.GrantStmt():
            return _NONE
        case pb.ViewStmt(replace=False):
            return _NONE
        case pb.VacuumStmt() | pb.CreateStatsStmt() | pb.CommentStmt():
            return _MILD
        case pb.IndexStmt():
            return _SHARE
        case pb.CreateTrigStmt() | pb.AlterSeqStmt():
            return _SHARE_ROW
        case pb.RefreshMatViewStmt(concurrent=True):
            return _EXCLUSIVE
    return _ALL


def lock_in_words(statement: Statement) -> str:
    if (mode := lock(statement)) is None:
        return "Not known for this kind of statement."
    return f"{mode}: {LOCKS[mode]}" if mode else LOCKS[mode]


def _to_alter(command: pb.AlterTableCmd) -> str:
    if command.subtype in _TRIGGER_SWITCHES or _is_foreign_key(getattr(command, "def").constraint):
        return _SHARE_ROW
    return _MILD if command.subtype in _MILD_ALTERATIONS else _ALL


def _is_foreign_key(part: Any) -> bool:
    return isinstance(part, pb.Constraint) and part.contype == pb.CONSTR_FOREIGN
