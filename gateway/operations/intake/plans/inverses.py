"""What would undo a step, as far as can be told before it has run."""

from typing import Any

from approvals.types import Json
from gateway.catalog.tools import Tool
from gateway.config.expressions import ExpressionError, Scope
from gateway.connectors import registry
from gateway.operations.call.incoming import Call
from gateway.operations.call.references import Path, Reference

from . import steps
from .steps import Step


async def of(step: Step) -> Step | None:
    """It has passed the gate. None if the step has no inverse. Raises Refusal."""
    call, unknown = step.call, list[Reference]()
    if (found := _foreseen(step, unknown)) is None:
        return None
    inverse = Step(step.id, -step.position, Call(call.caller, call.book, *found, restoring=True))
    if call.rehearsal and any(table["sensitive"] for table in call.rehearsal.effect["tables"]):
        # It is not rehearsed yet, and each of its parameters holds whole rows.
        inverse.seen.sensitive_values = list(map(str, found[1].get("params", ())))

    def same_target(asked: Call) -> Tool | None:
        return asked.book.tool(call.tool.target, asked.name)

    await steps.examine(inverse, same_target, [], unknown)
    return inverse


def _foreseen(step: Step, unknown: list[Reference]) -> tuple[str, Json] | None:
    call, undo = step.call, step.call.tool.contract.undo
    if call.rehearsal and (invert := registry.inverse(call.tool.settings.kind)):
        arguments = invert(call.rehearsal.effect)
        return (call.tool.name, arguments) if arguments else None
    if undo is None or call.klass == "read":
        return None
    scopes = call.scope, call.other_scope

    def known(template: Any, path: Path) -> Any:
        if isinstance(template, dict):
            return {key: known(each, (*path, key)) for key, each in template.items()}
        if isinstance(template, list):
            return [known(each, (*path, index)) for index, each in enumerate(template)]
        if (value := _same_in(scopes, template)) is _UNKNOWN:
            unknown.append(Reference(path, step.id, None))
        return value

    tool, arguments = _same_in(scopes, undo.tool), known(undo.args, ())
    never = undo.when and _same_in(scopes, "${{ " + undo.when + "\n}}") is False
    return None if never or _UNKNOWN in (tool, arguments) else (tool, arguments)


_UNKNOWN = "(not known yet)"


def _same_in(scopes: tuple[Scope, Scope], template: Any) -> Any:
    """It may need the step's reply, a state that was not read, or an earlier step's result."""
    try:
        first, second = (scope.render(template) for scope in scopes)
    except ExpressionError:
        return _UNKNOWN
    return first if first == second else _UNKNOWN
