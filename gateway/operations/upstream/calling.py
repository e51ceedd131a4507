"""The one way from an operation to a connector: only to an open target, by pinned definitions."""

from collections.abc import Mapping

from approvals.types import Json
from gateway.catalog.rulebook import Rulebook
from gateway.catalog.tools import Tool
from gateway.connectors.base import NotSent, Progress, Result, TargetError, ToolCall
from gateway.policy.refusals import Code, Refusal

from . import pinning, suspensions


def require_open(book: Rulebook, target: str, *, writing: bool) -> None:
    state = book.targets[target].state
    if state.revoked_at:
        raise Refusal(Code.TARGET_SUSPENDED, "An admin has revoked this target.")
    if state.suspended_at:
        raise suspensions.suspended()
    if writing and book.writes_paused:
        raise Refusal(Code.WRITES_PAUSED, "An admin has paused all writes in this workspace.")


async def read(
    book: Rulebook, tool: Tool, arguments: Json, on_progress: Progress | None = None
) -> Result:
    """Raises Refusal or TargetError."""
    require_open(book, tool.target, writing=False)
    connector = await pinning.trusted(book, tool.target)
    call = ToolCall(tool.definition, arguments, True, on_progress=on_progress, method=tool.method)
    return await connector.call(call)


async def write(book: Rulebook, tool: Tool, arguments: Json, headers: Mapping[str, str]) -> Result:
    """Raises NotSent or Ambiguous. Only the worker that holds the claim calls this."""
    try:
        connector = await pinning.trusted(book, tool.target)
    except (Refusal, TargetError) as error:
        raise NotSent(str(error)) from None
    return await connector.call(ToolCall(tool.definition, arguments, False, headers))
