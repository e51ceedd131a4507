"""The four tools that are always there."""

from collections.abc import Awaitable, Callable

from approvals.states import Status
from approvals.types import Json
from gateway.catalog import conversion
from gateway.catalog.schemas import Checker
from gateway.operations.actions import release
from gateway.operations.call.incoming import asked_by
from gateway.operations.checks import visibility
from gateway.operations.intake import gate
from gateway.operations.process import database
from gateway.operations.records import rate_limit, recording
from gateway.operations.reports import envelope, listing, shortening
from gateway.policy import values
from gateway.policy.refusals import Refusal

from . import following, replies
from .exchange import Exchange

_ID = {"operation_id": {"type": "string", "description": "The op_... id from an earlier answer."}}


def _tool(name: str, description: str, fields: Json, required: list[str], *, reads: bool) -> Json:
    return {
        "name": name,
        "description": description,
        "inputSchema": {"type": "object", "properties": fields, "required": required},
        "annotations": {"readOnlyHint": reads},
    }


DEFINITIONS = [
    _tool(
        "get_operation",
        "How an operation stands: whether it ran, its result, and what to do next. "
        "Use this to follow a pending call, instead of making the call again. "
        "Pass brief: true, unless you need long values whole.",
        {
            **_ID,
            "wait_seconds": {
                "type": "number",
                "default": 0,
                "description": "Wait up to this long (at most 25) for it to end or need you.",
            },
            "brief": {
                "type": "boolean",
                "default": False,
                "description": "Summarise long values, to keep the answer small. Recommended.",
            },
        },
        ["operation_id"],
        reads=True,
    ),
    _tool(
        "list_operations",
        "Your operations, newest first.",
        {
            "status": {"type": "string", "enum": Status.values},
            "cursor": {"type": "string", "description": "next_cursor of the page before."},
        },
        [],
        reads=True,
    ),
    _tool(
        "cancel_operation",
        "Withdraw an operation of yours that has not been sent yet.",
        _ID,
        ["operation_id"],
        reads=False,
    ),
    _tool(
        "execute_operation",
        "Run an operation whose status is approved, with the handle from get_operation. "
        "A handle works once.",
        {"handle": {"type": "string"}},
        ["handle"],
        reads=False,
    ),
]
CHECKERS = {tool["name"]: Checker(tool["inputSchema"]) for tool in DEFINITIONS}


async def call(exchange: Exchange, name: str, given: Json) -> Json:
    caller = exchange.caller
    book = await gate.book_for(caller)
    limits, checker = book.document.limits, CHECKERS[name]
    dropped = book.droppable - checker.schema["properties"].keys()
    # Some clients send null for what they leave out.
    given = {key: value for key, value in given.items() if value is not None and key not in dropped}
    described = {**asked_by(caller), "what": name}
    try:
        rate_limit.count(caller, limits.calls_per_minute)
        values.check(given, limits.depth)
        given = conversion.convert(checker, given).arguments
        checker.check(given)
        described |= recording.named(given.get("operation_id"))
        answer = await _HANDLERS[name](exchange, given)
    except Refusal as refusal:
        await recording.refused(caller, refusal, described)
        return replies.structured(await _refused(exchange, refusal), refused=True)
    try:
        await recording.allowed(caller, described)
    except database.UNAVAILABLE:
        # That one is recorded with its change of status, and the caller must hear that it was made.
        if name != "execute_operation":
            raise
    return replies.structured(answer)


async def _refused(exchange: Exchange, refusal: Refusal) -> Json:
    if not isinstance(refusal, release.NotNow):
        told = envelope.without_operation(refusal.code, refusal.reason)
        # "Not run" is about this request. It must not be read as news of an operation.
        return {**told, "next": "This request was refused. It says nothing of any operation."}
    told = await database.run(envelope.of, exchange.caller, refusal.operation)
    return {**told, "code": refusal.code, "reason": refusal.reason}


async def _get(exchange: Exchange, given: Json) -> Json:
    operation = await database.run(visibility.find, exchange.caller, given["operation_id"])
    seconds = min(given.get("wait_seconds", 0), exchange.seconds_left)
    told = await following.follow(exchange.caller, operation, seconds)
    return shortening.shortened(told) if given.get("brief") else told


async def _list(exchange: Exchange, given: Json) -> Json:
    status, cursor = given.get("status"), given.get("cursor")
    return await database.run(listing.page, exchange.caller, status=status, cursor=cursor)


async def _cancel(exchange: Exchange, given: Json) -> Json:
    operation = await database.run(release.cancel, exchange.caller, given["operation_id"])
    return await following.follow(exchange.caller, operation, 0)


async def _execute(exchange: Exchange, given: Json) -> Json:
    operation = await database.run(release.execute, exchange.caller, given["handle"])
    return await following.follow_own(exchange.caller, operation, exchange.seconds_left)


_HANDLERS: dict[str, Callable[[Exchange, Json], Awaitable[Json]]] = {
    "get_operation": _get,
    "list_operations": _list,
    "cancel_operation": _cancel,
    "execute_operation": _execute,
}
