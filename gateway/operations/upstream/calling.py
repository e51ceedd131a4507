"""The one way from an operation to a connector: only to an open target, by pinned definitions."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

from approvals.types import Json
from gateway.catalog.rulebook import Rulebook
from gateway.catalog.tools import Tool
from gateway.connectors import pool
from gateway.connectors.base import (
    Ambiguous,
    NoToken,
    NotSent,
    Progress,
    Requester,
    Result,
    TargetError,
    Throttled,
    ToolCall,
)
from gateway.policy.refusals import Code, Refusal

from . import pinning, suspensions


class Overdue(Ambiguous):
    def __init__(self, message: str, answer: "asyncio.Task[Result]") -> None:
        super().__init__(message)
        self.answer = answer


def require_open(book: Rulebook, target: str, *, writing: bool) -> None:
    state = book.targets[target].state
    if state.revoked_at:
        raise Refusal(Code.TARGET_SUSPENDED, "An admin has revoked this target.")
    if state.suspended_at:
        raise suspensions.suspended()
    if writing and book.writes_paused:
        raise Refusal(Code.WRITES_PAUSED, "An admin has paused all writes in this workspace.")


async def read(
    book: Rulebook,
    tool: Tool,
    arguments: Json,
    on_progress: Progress | None = None,
    resources: Sequence[str] | None = None,
    *,
    requester: Requester | None = None,
) -> Result:
    """Raises Refusal or TargetError."""
    require_open(book, tool.target, writing=False)
    connector = await pinning.trusted(book, tool.target, requester=requester)
    call = ToolCall(
        tool.definition,
        arguments,
        True,
        on_progress=on_progress,
        method=tool.method,
        resources=resources or (),
    )
    return await connector.call(call)


@asynccontextmanager
async def able_to(ability: type, book: Rulebook, target: str) -> AsyncIterator[Any]:
    """The connector, for one of its optional abilities. Raises Refusal or TargetError."""
    require_open(book, target, writing=False)
    await pinning.trusted(book, target)
    with pool.connector(book.targets[target].endpoint).able_to(ability) as connector:
        yield connector


async def write(
    book: Rulebook,
    tool: Tool,
    arguments: Json,
    headers: Mapping[str, str],
    *,
    linger: float = 0,
    requester: Requester | None = None,
    attested: Json | None = None,
) -> Result:
    """Raises NotSent or Ambiguous. Only the worker that holds the claim calls this.

    With `linger` the call is not given up at the target's timeout, which would cancel a tool
    halfway: Overdue is raised, and the call goes on for that many seconds more.
    """
    try:
        connector = await pinning.trusted(book, tool.target, requester=requester)
    except (Throttled, NoToken):
        raise
    except (Refusal, TargetError) as error:
        raise NotSent(str(error)) from None
    call = ToolCall(tool.definition, arguments, False, headers, linger=linger, attested=attested)
    if not linger:
        return await connector.call(call)
    answer, timeout = asyncio.create_task(connector.call(call)), tool.settings.timeout
    # A moment longer, so that a connection which was never made is reported as such.
    await asyncio.wait([answer], timeout=timeout.total_seconds() + 0.25)
    if not answer.done():
        raise Overdue(f"The target did not answer within {timeout.total_seconds():g} s.", answer)
    return answer.result()
