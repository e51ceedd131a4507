"""The tasks extension: another view of an operation, through the built-in tools."""

from datetime import timedelta

import mcp_types as types
from django.utils import timezone
from mcp.shared.exceptions import MCPError

from approvals.states import Status
from approvals.types import Json
from gateway.operations.checks import visibility
from gateway.operations.process import database, waiting
from gateway.policy.refusals import Code, Refusal
from gateway.vault.keyring import KeysMissing

from . import builtin, replies
from .exchange import Exchange

EXTENSION = "io.modelcontextprotocol/tasks"


class TaskParams(types.RequestParams):
    task_id: str


async def instead_of(exchange: Exchange, name: str, reply: Json) -> Json:
    """A task if the call is still under way; otherwise its ordinary reply."""
    envelope = (reply.get("_meta") or {}).get(replies.META)
    if name in builtin.CHECKERS or not envelope or envelope["status"] not in waiting.UNDER_WAY:
        return reply
    try:
        return {**await _task(exchange, envelope), "resultType": "task"}
    except (MCPError, KeysMissing, *database.UNAVAILABLE):
        return reply  # it is filed, and the client must hear so


async def get(exchange: Exchange, params: TaskParams) -> Json:
    return await _task(exchange, await _envelope(exchange, "get_operation", params))


async def update(exchange: Exchange, params: TaskParams) -> Json:
    """We never ask for input, since no answer from a client could approve anything."""
    await _envelope(exchange, "get_operation", params)
    return {}


async def cancel(exchange: Exchange, params: TaskParams) -> Json:
    """Acknowledged even when it is too late; `tasks/get` tells what happened."""
    await _envelope(exchange, "cancel_operation", params)
    return {}


async def _envelope(exchange: Exchange, tool: str, params: TaskParams) -> Json:
    reply = await builtin.call(exchange, tool, {"operation_id": params.task_id})
    envelope: Json = reply["structuredContent"]
    if envelope["operation_id"] is None:
        raise _error(envelope["code"], envelope["reason"])
    return envelope


async def _task(exchange: Exchange, envelope: Json) -> Json:
    try:
        operation = await database.run(visibility.find, exchange.caller, envelope["operation_id"])
    except Refusal as refusal:
        raise _error(refusal.code, refusal.reason) from None
    task = {
        "taskId": operation.id,
        "createdAt": operation.created_at.isoformat(),
        "lastUpdatedAt": operation.updated_at.isoformat(),
        "ttlMs": None,
        "_meta": {replies.META: envelope},
    }
    status = envelope["status"]
    # Its approval ended the task, and an ended task never changes its status again.
    handed_over = operation.release == "requester" and operation.decided_at is not None
    if status == Status.CANCELLED and not handed_over:
        return {**task, "status": "cancelled"}
    if status not in waiting.UNDER_WAY or (handed_over and status != Status.PENDING):
        # Also when it is `approved` or `unknown`: the agent has something to do, or to know.
        reply = replies.outcome(envelope, held_as_result=exchange.held_as_result)
        result = {**reply, "resultType": "complete"}
        return {**task, "status": "completed", "result": result}
    waits = f"Not run yet. It waits for approval: {envelope['approval_url']}"
    # Each poll is an audit event, and an approval may take a day.
    quiet = (timezone.now() - operation.updated_at) / timedelta(milliseconds=1)
    return {
        **task,
        "status": "working",
        "statusMessage": waits if status == Status.PENDING else str(Status(status).label),
        "pollIntervalMs": int(min(max(quiet / 10, 1000), 30_000)),
    }


def _error(code: str, reason: str) -> MCPError:
    number = types.INTERNAL_ERROR if code == Code.LIMIT_EXCEEDED else types.INVALID_PARAMS
    return MCPError(number, reason, {"code": code})
