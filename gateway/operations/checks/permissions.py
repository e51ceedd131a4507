"""A caller has what both its operator's grants and its token allow."""

from collections.abc import Iterable

from approvals.types import Json
from gateway.catalog.rulebook import Rulebook
from gateway.catalog.tools import Tool
from gateway.identity.callers import Caller
from gateway.operations.call.stored import Frozen
from gateway.policy import grants
from gateway.policy.refusals import Code, Refusal, forbidden


class MissingScope(Refusal):
    """The operator may do it, and could let this OAuth client do it too."""

    def __init__(self, classes: frozenset[str]) -> None:
        super().__init__(
            Code.INSUFFICIENT_SCOPE, f"This needs the scope {' '.join(sorted(classes))}."
        )
        self.classes = classes


def require(
    caller: Caller, book: Rulebook, tool: Tool, classes: Iterable[str], resources: grants.Resources
) -> None:
    """Insist on at least one of the classes, on every resource."""
    held = grants.held(book.document.grants, caller, tool.target, tool.name)
    granted = [
        grants.needed(klass)
        for klass in classes
        if grants.cover(held, klass, resources, by_part=tool.resources_in_parts)
    ]
    if not any(needed <= caller.classes for needed in granted):
        raise MissingScope(granted[0]) if granted and caller.scoped else forbidden()


def require_as_named(caller: Caller, book: Rulebook, tool: Tool, klass: str, needs: Json) -> None:
    """Where the target names the resources: the class on what changes, `read` on what is read."""
    if not tool.can_write:
        return require(caller, book, tool, ["read"], needs["reads"] or grants.NOTHING)
    changes = grants.UNKNOWN if needs["unbounded"] else needs["changes"] or grants.NOTHING
    if operated := needs.get("operates"):
        # In a destructive call too, since that class does not include this one.
        require(caller, book, tool, ["operate"], operated)
    if not (operated and klass == "operate" and tool.may_turn_out_to_operate):
        require(caller, book, tool, [klass], changes)
    elif others := [name for name in needs["changes"] if name not in operated]:
        require(caller, book, tool, ["write"], others)
    if needs["reads"]:
        reader = book.targets[tool.target].tools[str(tool.reader)]
        require(caller, book, reader, ["read"], needs["reads"])


def require_as_filed(caller: Caller, book: Rulebook, tool: Tool, frozen: Frozen) -> None:
    klass = frozen.operation.klass
    if needs := frozen.request.get("needs"):
        return require_as_named(caller, book, tool, klass, needs)
    require(caller, book, tool, [klass], frozen.resources)


def require_for_trial(caller: Caller, book: Rulebook, classes: Iterable[str]) -> None:
    """An admin who could grant it to themselves may try a read without a grant, and only a read."""
    could_grant = caller.in_browser and "admin" in caller.roles and not book.document.locked
    if not (could_grant and set(classes) == {"read"}):
        raise forbidden()


def may_call(caller: Caller, book: Rulebook, tool: Tool) -> bool:
    """On some resource. An OAuth token counts what its operator may, since it can step up."""
    held = grants.held(
        book.document.grants, caller, tool.target, None if tool.is_raw else tool.name
    )
    unknown = tool.contract.resource is None and not tool.is_raw
    resources = grants.UNKNOWN if unknown else grants.NOTHING
    return any(
        grants.cover(held, klass, resources)
        and (caller.scoped or grants.needed(klass) <= caller.classes)
        for klass in tool.classes
    )


def listed(caller: Caller, book: Rulebook) -> list[Tool]:
    return [
        tool
        for tool in book.tools.values()
        if book.targets[tool.target].open and may_call(caller, book, tool) and not tool.disabled
    ]
