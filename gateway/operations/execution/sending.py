"""Sending a write at most once: look, claim, send, and be honest about what is known."""

from dataclasses import asdict
from datetime import timedelta

from django.utils import timezone

from approvals import transitions
from approvals.models import Operation
from approvals.states import Status
from audit import chain
from gateway.catalog import rulebook
from gateway.catalog.rulebook import Rulebook
from gateway.config.expressions import ExpressionError
from gateway.connectors import runtime
from gateway.connectors.base import Ambiguous, NotSent, Result, TargetError
from gateway.operations.call.stored import Frozen, as_variable
from gateway.operations.checks import revalidation
from gateway.operations.upstream import calling, observing, pinning
from gateway.operations.upstream.observing import Reading
from gateway.policy.refusals import Code, Refusal

from . import backoff, leases

MAX_SENDS = 5


def run(operation: Operation) -> None:
    frozen, book = Frozen(operation), rulebook.current(operation.workspace)
    try:
        reading = runtime.run(_look(frozen, book))
    except (observing.Unreadable, Refusal, TargetError) as error:
        wait = backoff.after(operation.reads, longest=10)
        leases.give_back(operation, retry_in=wait, reason=f"Waiting for the target. {error}")
        return
    resent = operation.maybe_sent
    if _went_stale(frozen, reading) or not _claim(frozen, book, reading):
        return
    try:
        reply = runtime.run(_send(frozen, book, reading))
    except (NotSent, Refusal) as error:
        _not_sent(operation, str(error), resent=resent)
    except Ambiguous as error:
        lost(operation, str(error))
    else:
        _answered(frozen, book, reply, resent=resent)


def lost(operation: Operation, why: str) -> None:
    """It was claimed, and no answer came: it may have run."""
    if operation.klass == "read":
        transitions.move(operation, Status.FAILED, code=Code.TARGET_UNAVAILABLE, reason=why)
    elif Frozen(operation).contract.idempotency and operation.sends < MAX_SENDS:
        _again(operation, why, maybe_sent=True)
    else:
        transitions.move(operation, Status.UNKNOWN, code=Code.NO_ANSWER, reason=why)


async def _look(frozen: Frozen, book: Rulebook) -> Reading | None:
    operation, observe = frozen.operation, frozen.contract.observe
    calling.require_open(book, operation.target, writing=False)
    await pinning.trusted(book, operation.target, afresh=True)
    # Before a resend, the state may have moved by our own first try.
    if observe is None or operation.maybe_sent or operation.klass == "read":
        return None
    return await observing.take(book, operation.target, observe, frozen.scope())


def _went_stale(frozen: Frozen, reading: Reading | None) -> bool:
    operation, observe = frozen.operation, frozen.contract.observe
    if not (reading and observe and operation.preview == "read"):
        return False
    moved = observing.differences(
        operation.payload.before, reading.state, ignoring=observe.volatile
    )
    if moved:
        transitions.move(
            operation,
            Status.STALE,
            code=Code.STATE_CHANGED,
            reason="The target's state changed after it was shown.",
            payload={"observed": reading.state},
            audit={"observed": reading.state, "verdict": "moved"},
        )
    return bool(moved)


def _claim(frozen: Frozen, book: Rulebook, reading: Reading | None) -> bool:
    """Every check again, and the claim committed, before anything is sent."""
    operation = frozen.operation
    with chain.writing(operation.workspace):
        current = rulebook.current(operation.workspace)
        if revalidation.stop_if_void(operation, current):
            return False
        if not current.targets[operation.target].open or not leases.still_held(operation):
            leases.give_back(operation, retry_in=1)
            return False
        found = {}
        if reading and operation.preview != "read":
            scope = frozen.scope(before=reading.state)
            expected = observing.expectation(frozen.contract.expect, scope)
            found = {"before": reading.state, "expected": expected}
        transitions.move(
            operation, Status.EXECUTING, payload=found, sends=operation.sends + 1, maybe_sent=True
        )
    return True


async def _send(frozen: Frozen, book: Rulebook, reading: Reading | None) -> Result:
    operation, idempotency = frozen.operation, frozen.contract.idempotency
    tool = book.targets[operation.target].tools[operation.tool]
    if operation.klass == "read":
        return await calling.read(book, tool, frozen.arguments)
    headers = {"If-Match": reading.etag} if reading and reading.etag else {}
    if idempotency and idempotency.header:
        headers[idempotency.header] = operation.id
    return await calling.write(book, tool, frozen.arguments, headers)


def _not_sent(operation: Operation, why: str, *, resent: bool) -> None:
    if operation.sends < MAX_SENDS:
        _again(operation, why, maybe_sent=resent)
    elif resent:
        transitions.move(operation, Status.UNKNOWN, code=Code.NO_ANSWER, reason=why)
    else:
        transitions.move(
            operation, Status.FAILED, code=Code.TARGET_UNAVAILABLE, reason=why, maybe_sent=False
        )


def _again(operation: Operation, why: str, *, maybe_sent: bool) -> None:
    due_at = timezone.now() + timedelta(seconds=backoff.after(operation.sends, longest=10))
    transitions.move(operation, Status.QUEUED, reason=why, due_at=due_at, maybe_sent=maybe_sent)


def _answered(frozen: Frozen, book: Rulebook, reply: Result, *, resent: bool) -> None:
    operation = frozen.operation
    declared_failure = _failed_when(frozen, reply)
    error = reply.is_error or bool(declared_failure)
    to, code, reason = Status.VERIFYING, "", None
    if error:
        # An error can hide a timeout further on; and it says nothing about an earlier try.
        certain = reply.rejected or declared_failure or operation.klass == "read"
        if not resent and (certain or _unchanged(frozen, book)):
            to, code, reason = (
                Status.FAILED,
                Code.TARGET_ERROR,
                "The target refused it: see `result`.",
            )
        else:
            to, code = Status.UNKNOWN, Code.TARGET_ERROR
            reason = "The target reported an error, but may have made the change: see `result`."
    transitions.move(
        operation,
        to,
        code=code,
        reason=reason,
        payload={"reply": asdict(reply)},
        audit={"outcome": "error" if error else "ok"},
    )


def _failed_when(frozen: Frozen, reply: Result) -> bool:
    if frozen.contract.failed_when is None:
        return False
    try:
        answer = as_variable(reply)
        return frozen.scope(reply=answer, result=answer).holds(frozen.contract.failed_when)
    except ExpressionError:
        return False  # Not known to have failed: reading back decides.


def _unchanged(frozen: Frozen, book: Rulebook) -> bool:
    operation, observe = frozen.operation, frozen.contract.observe
    if observe is None:
        return False
    try:
        now = runtime.run(observing.take(book, operation.target, observe, frozen.scope())).state
    except observing.Unreadable:
        return False
    return not observing.differences(operation.payload.before, now, ignoring=observe.volatile)
