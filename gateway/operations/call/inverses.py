"""The call that would undo an operation."""

from approvals.types import Json
from gateway.catalog import rulebook
from gateway.config.expressions import ExpressionError
from gateway.connectors import registry

from .stored import Frozen


def of(frozen: Frozen) -> tuple[str, Json] | None:
    """Its tool and its arguments, from the state that was captured when it ran."""
    if frozen.rehearsal:
        return _from_the_effect(frozen)
    undo = frozen.contract.undo
    try:
        scope = frozen.scope()
        if undo is None or (undo.when and not scope.holds(undo.when)):
            return None
        return scope.render(undo.tool), scope.render(undo.args)
    except ExpressionError:
        return None


def _from_the_effect(frozen: Frozen) -> tuple[str, Json] | None:
    operation = frozen.operation
    tool = rulebook.current(operation.workspace).tool(operation.target, operation.tool)
    invert = registry.inverse(tool.settings.kind) if tool else None
    return invert(frozen.prepared["effect"]) if invert and frozen.prepared else None
