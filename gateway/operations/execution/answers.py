"""What a target's answer to a write says about the write."""

from dataclasses import dataclass
from typing import Any

from approvals import transitions
from approvals.models import Operation
from approvals.states import Status
from approvals.types import Json
from gateway.catalog.rulebook import Rulebook
from gateway.config.expressions import ExpressionError
from gateway.connectors import runtime
from gateway.connectors.base import Result
from gateway.operations.call.stored import Unmasked, as_variable
from gateway.operations.upstream import observing
from gateway.policy.refusals import Code


@dataclass(frozen=True)
class Judged:
    reply: Result
    to: Status
    reason: str | None = None


def judge(call: Unmasked, book: Rulebook, reply: Result, *, resent: bool) -> Judged:
    """It may read the target, so no lock is held."""
    declared_failure = holds(call, call.contract.failed_when, reply.unmasked or reply)
    if not (reply.is_error or declared_failure):
        return Judged(reply, Status.VERIFYING)
    # An error can hide a timeout further on; and it says nothing about an earlier try.
    certain = reply.rejected or declared_failure or call.operation.klass == "read"
    if not resent and (certain or _unchanged(call, book)):
        return Judged(reply, Status.FAILED, "The target refused it: see `result`.")
    reason = "The target reported an error, but may have made the change: see `result`."
    return Judged(reply, Status.UNKNOWN, reason)


def record(operation: Operation, judged: Judged, **fields: Any) -> None:
    ok = judged.to == Status.VERIFYING
    transitions.move(
        operation,
        judged.to,
        code="" if ok else Code.TARGET_ERROR,
        reason=judged.reason,
        payload=as_payload(operation, judged.reply),
        audit={"outcome": "ok" if ok else "error"},
        **fields,
    )


def as_payload(operation: Operation, reply: Result) -> Json:
    true = Unmasked(operation).keeping(reply=reply.unmasked.stored()) if reply.unmasked else {}
    return {"reply": reply.stored(), **true}


def holds(call: Unmasked, condition: str | None, reply: Result) -> bool:
    if condition is None:
        return False
    try:
        answer = as_variable(reply, call.arguments)
        return call.scope(reply=answer, result=answer).holds(condition)
    except ExpressionError:
        return False  # Not known to have failed: reading back decides.


def _unchanged(call: Unmasked, book: Rulebook) -> bool:
    if (observe := call.contract.observe) is None:
        return False
    try:
        now = runtime.run(
            observing.take(
                book, call.operation.target, observe, call.scope(), requester=call.requester
            )
        )
    except observing.Unreadable:
        return False
    return not observing.has_moved(call, "before", now)
