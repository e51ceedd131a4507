"""Asking a target what a call is about, and what it would do. Each rehearsal is recorded."""

import time
from collections import Counter

from approvals.types import Json
from audit import events
from gateway.connectors.base import Result, ToolCall
from gateway.connectors.rehearsals import Inspection, Rehearsal, Rehearses, Rejected
from gateway.operations.call.incoming import Call
from gateway.operations.call.stored import Unmasked
from gateway.operations.records import journal
from gateway.policy.refusals import Code, Refusal

from . import calling, pinning

# By minute, workspace and operator. Only the connectors' loop touches it.
_made: Counter[tuple[int, str, str]] = Counter()


async def inspect(call: Call) -> Inspection:
    """Raises Refusal, Rejected or TargetError."""
    async with calling.able_to(Rehearses, call.book, call.tool.target) as connector:
        asked = ToolCall(call.tool.definition, call.arguments, read_only=True)
        found: Inspection = await connector.inspect(asked)
    return found


async def rehearse(call: Call) -> Rehearsal:
    """Raises as `inspect` does. Only for a caller who is granted what that named."""
    _count(call)
    prepared = call.undo_of and Unmasked(call.undo_of).prepared
    undoes = prepared["effect"] if prepared else None
    asked = ToolCall(call.tool.definition, call.arguments, read_only=False, undoes=undoes)
    outcome, rows = "unanswered", None
    try:
        async with calling.able_to(Rehearses, call.book, call.tool.target) as connector:
            found: Rehearsal = await connector.rehearse(asked)
        outcome, rows = ("ok", found.measure["rows"]) if found.measure else ("skipped", None)
    except Rejected:
        outcome = "error"
        raise
    finally:
        fields = {**call.described(), "outcome": outcome, "count": rows}
        await journal.write(events.draft(call.caller.workspace, "rehearsal", **fields))
    return found


async def dry_run(call: Call, arguments: Json) -> Result:
    """The tool itself, with its contract's switch for a dry run. Raises Refusal or TargetError."""
    _count(call)
    outcome = "unanswered"
    try:
        connector = await pinning.trusted(
            call.book, call.tool.target, afresh=True, requester=call.requester
        )
        asked = ToolCall(call.tool.definition, arguments, read_only=False, dry=True)
        reply = await connector.call(asked)
        outcome = "error" if reply.is_error else "ok"
    finally:
        fields = {**call.described(), "outcome": outcome}
        await journal.write(events.draft(call.caller.workspace, "rehearsal", **fields))
    return reply


def _minute() -> int:
    return int(time.time() // 60)


def _count(call: Call) -> None:
    minute, limit = _minute(), call.book.document.limits.rehearsals_per_minute
    if _made and next(iter(_made))[0] != minute:
        _made.clear()
    key = minute, call.caller.workspace, call.caller.user_id
    if _made[key] >= limit:
        reason = f"An operator may have {limit} calls rehearsed a minute. Try again shortly."
        raise Refusal(Code.LIMIT_EXCEEDED, reason)
    _made[key] += 1
