"""A write must not be a way to read: its requester sees only the state that it could have read."""

from collections.abc import Sequence

from gateway.catalog.rulebook import Rulebook
from gateway.catalog.tools import Tool
from gateway.config.contracts import Confirm, Observe
from gateway.config.expressions import ExpressionError, Scope
from gateway.identity.callers import Caller
from gateway.operations.call import incoming
from gateway.operations.call.stored import Frozen
from gateway.policy import grants, rules
from gateway.policy.refusals import Refusal


def may_read_state(caller: Caller, book: Rulebook, frozen: Frozen) -> bool:
    if frozen.operation.is_plan:
        return False  # It has no state of its own.
    if frozen.rehearsal or (frozen.step and "needs" in frozen.request):
        return may_read_named(caller, book, frozen, frozen.resources or ())
    observe, confirm = frozen.contract.observe, frozen.contract.confirm
    try:
        return (
            "read" in caller.classes
            and _may_read(caller, book, frozen, observe or confirm)
            and (not (observe and confirm) or _may_read(caller, book, frozen, confirm))
        )
    except (ExpressionError, Refusal):
        return False


def may_read_named(caller: Caller, book: Rulebook, frozen: Frozen, names: Sequence[str]) -> bool:
    """For an operation whose target named its resources."""
    operation = frozen.operation
    if (tool := book.tool(operation.target, operation.tool)) is None:
        return False
    scope = frozen.scope(**incoming.who(caller, tool, operation.id))
    return _is_given(reading(caller, book, tool, scope, names), frozen)


def reading(caller: Caller, book: Rulebook, tool: Tool, scope: Scope, names: Sequence[str]) -> str:
    """What the grants and the rules would say to reading these with the tool or its reader."""
    reader = str(tool.reader) if tool.can_write else tool.name
    held = grants.held(book.document.grants, caller, tool.target, reader)
    granted = grants.cover(held, "read", names, by_part=tool.resources_in_parts)
    if "read" not in caller.classes or not granted:
        return "deny"
    as_read = {"tool": reader, "class": "read", "resources": list(names)}
    try:
        nothing_else = {"amount": None, "effect": None}
        return rules.apply(book.document, "read", scope.plus(as_read | nothing_else)).outcome
    except Refusal:
        return "deny"


def _may_read(
    caller: Caller, book: Rulebook, frozen: Frozen, how: Observe | Confirm | None
) -> bool:
    """The grants and the rules, asked about the read that the gateway makes."""
    operation = frozen.operation
    tool = book.tool(operation.target, how.tool if how else operation.tool)
    if tool is None:
        return False
    # Nobody lists a hidden tool in a grant, so there the write's own grant speaks for it.
    named = tool.name if tool.contract.expose else operation.tool
    held = grants.held(book.document.grants, caller, operation.target, named)
    if not grants.cover(held, "read", frozen.resources, by_part=tool.resources_in_parts):
        return False
    scope = frozen.scope(**incoming.who(caller, tool, operation.id), args=frozen.standing_in)
    try:
        arguments = scope.render(how.args) if how else frozen.arguments
    except ExpressionError:
        arguments = frozen.arguments  # `confirm`, while there is no reply
    as_read = scope.plus({"args": arguments, "class": "read", "amount": None})
    return _is_given(rules.apply(book.document, "read", as_read).outcome, frozen)


def _is_given(outcome: str, frozen: Frozen) -> bool:
    operation = frozen.operation
    # Where a read waits for a person, a person's approval of this operation stands for it.
    approved = operation.decided_at is not None and operation.status != "rejected"
    return outcome == "allow" or (outcome == "approve" and approved)
