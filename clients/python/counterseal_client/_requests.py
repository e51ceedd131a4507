"""What the client does, once for both clients: generators that yield each request and pause."""

import time
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from ._connection import Request
from ._errors import Refused, Unreachable
from ._outcomes import Answered, Approved, Json, Operation, Outcome, Waiting, from_envelope
from ._tools import BUILT_IN, KEY, Tool

T = TypeVar("T")
# It yields a request, and is sent its result; or it yields the seconds to sleep.
Flow = Generator[Request | float, Json, T]
OnFailure = Literal["stop", "undo"]

RETRY_SECONDS = (0.5, 2.0)
_ENVELOPE = "dev.counterseal/operation"
_LONGEST_WAIT = 25
# How long after a wait's end its answer may still come.
_GRACE_SECONDS = 10


@dataclass(frozen=True)
class Step:
    """One call of a plan. Later steps refer to its result by `id`."""

    tool: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    id: str | None = None


def tools(known: dict[str, Tool]) -> Flow[list[Tool]]:
    listing = yield from _retried(Request("tools/list", {}))
    found = [Tool(definition) for definition in listing["tools"]]
    known.update((tool.name, tool) for tool in found)
    return found


def call(
    known: dict[str, Tool],
    tool: str,
    arguments: Mapping[str, Any] | None,
    key: str | None,
    reason: str | None,
) -> Flow[Outcome]:
    given = dict(arguments or {})
    params: Json = {"name": tool, "arguments": given}
    if tool in BUILT_IN:
        return Answered((yield Request("tools/call", params)))
    if key == "":
        raise ValueError("The key is empty.")
    if (key or reason) and tool not in known:
        yield from tools(known)
    takes_ours = tool in known and known[tool].can_write
    if reason and takes_ours:
        given["counterseal_reason"] = reason
    if key and takes_ours:
        given[KEY] = key
    elif key:
        params["_meta"] = {"dev.counterseal/key": key}
    request = Request("tools/call", params)
    # Only a key makes it safe to send a call again whose answer was lost.
    result = (yield from _retried(request)) if key else (yield request)
    envelope = (result.get("_meta") or {}).get(_ENVELOPE)
    return from_envelope(envelope) if envelope else Answered(result)


def submit_plan(
    known: dict[str, Tool],
    title: str,
    steps: Sequence[Step],
    on_failure: OnFailure,
    key: str | None,
    reason: str | None,
) -> Flow[Operation]:
    listed = [
        {"tool": step.tool, "arguments": dict(step.arguments)}
        | ({"id": step.id} if step.id else {})
        for step in steps
    ]
    plan = {"title": title, "steps": listed, "on_failure": on_failure}
    outcome = yield from call(known, "submit_plan", plan, key, reason)
    if isinstance(outcome, Answered):
        raise Refused("unknown_tool", "A target's own tool is published as submit_plan.")
    return outcome


def get(operation: Operation | str) -> Flow[Operation]:
    return _operation((yield from _retried(_built_in("get_operation", operation))))


def find(key: str) -> Flow[Operation | None]:
    found = yield from _retried(Request("counterseal/find", {"key": key}))
    return (yield from get(found["operation_id"])) if found["operation_id"] else None


def cancel(operation: Operation | str) -> Flow[Operation]:
    return _operation((yield from _retried(_built_in("cancel_operation", operation))))


def execute(operation: Operation | str) -> Flow[Operation]:
    now = operation if isinstance(operation, Approved) else (yield from get(operation))
    if not isinstance(now, Approved):
        return now
    params = {"name": "execute_operation", "arguments": {"handle": now.envelope["handle"]}}
    # A handle works once, so a second try only learns what became of the first.
    after = _operation(result := (yield from _retried(Request("tools/call", params))))
    if result.get("isError") and after.code == "handle_used":
        return (yield from get(now))  # without the refusal's code and reason
    return after


def wait(operation: Outcome | str, timeout: float, executing: bool) -> Flow[Outcome]:
    if isinstance(operation, Answered) or (isinstance(operation, Operation) and not operation.id):
        return operation
    deadline, pause = time.monotonic() + timeout, 0.5
    while True:
        seconds = min(max(deadline - time.monotonic(), 0), _LONGEST_WAIT)
        params = _built_in("get_operation", operation, wait_seconds=seconds).params
        try:
            now = _operation((yield Request("tools/call", params, seconds + _GRACE_SECONDS)))
            if executing and isinstance(now, Approved):
                now = yield from execute(now)
        except (Unreachable, Refused) as error:
            passing = isinstance(error, Unreachable) or error.code == "limit_exceeded"
            if not passing or time.monotonic() >= deadline:
                raise
            pause = min(pause * 2, 10)
        else:
            if not isinstance(now, Waiting) or time.monotonic() >= deadline:
                return now
            pause = 0.5  # a gateway that is shutting down answers at once
        yield min(pause, max(deadline - time.monotonic(), 0))


def _built_in(tool: str, operation: Operation | str, **more: Any) -> Request:
    operation_id = operation if isinstance(operation, str) else operation.id
    if operation_id is None:
        raise ValueError("This call was refused before it became an operation.")
    arguments = {"operation_id": operation_id, **more}
    return Request("tools/call", {"name": tool, "arguments": arguments})


def _operation(result: Json) -> Operation:
    envelope = result["structuredContent"]
    if envelope["operation_id"] is None:
        raise Refused(envelope["code"], envelope["reason"])
    return from_envelope(envelope)


def _retried(request: Request) -> Flow[Json]:
    for seconds in RETRY_SECONDS:
        try:
            return (yield request)
        except Unreachable:
            yield seconds
    return (yield request)
