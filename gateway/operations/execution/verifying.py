"""The target's word is not proof: reading the state back. Only reads are repeated here."""

from approvals import transitions
from approvals.models import Operation
from approvals.states import Status
from approvals.types import Json
from gateway.catalog import rulebook
from gateway.config.contracts import Confirm, Observe
from gateway.config.expressions import ExpressionError
from gateway.connectors import runtime
from gateway.operations.call.stored import Frozen
from gateway.operations.upstream import observing
from gateway.policy.refusals import Code

from . import backoff, leases

# Some targets are slow to show a write: about ten seconds of reads before it is a mismatch.
READS_BEFORE_MISMATCH = 5
READS_BEFORE_UNVERIFIED = 10
# About a day. After that only a person settles it.
READS_WHILE_UNKNOWN = 300


def verify(operation: Operation) -> None:
    frozen = Frozen(operation)
    how, expected = frozen.contract.confirm or frozen.contract.observe, _expected(frozen)
    if how is None or operation.klass == "read":
        return _unverified(operation, "This tool's contract gives no way to read the result back.")
    try:
        state = _read(frozen, how)
    except observing.Unreadable as error:
        if operation.reads >= READS_BEFORE_UNVERIFIED:
            return _unverified(operation, f"The result could not be read back. {error}")
        return leases.give_back(operation, retry_in=backoff.after(operation.reads, longest=2))
    if expected is None:
        _conclude(operation, Status.UNVERIFIED, None, state, "Nothing is expected to compare with.")
    elif observing.meets(expected, state):
        _conclude(operation, Status.VERIFIED, expected, state, None)
    elif operation.reads >= READS_BEFORE_MISMATCH:
        reason = "The target accepted the call, but its state is not what was expected."
        _conclude(operation, Status.MISMATCH, expected, state, reason)
    else:
        leases.give_back(operation, retry_in=backoff.after(operation.reads, longest=2))


def settle(operation: Operation) -> None:
    """Only the new state settles `unknown`. The old one proves nothing: it may be in flight."""
    frozen = Frozen(operation)
    observe, expected = frozen.contract.observe, _expected(frozen)
    if observe is None or expected is None:
        return leases.give_back(operation, retry_in=None)
    try:
        state = _read(frozen, observe)
    except observing.Unreadable:
        state = {}
    # If it was so already, finding it so does not tell whether the write arrived.
    if observing.meets(expected, state) and not observing.meets(expected, operation.payload.before):
        reason = "The target's answer was lost or was an error, but reading shows the change."
        return _conclude(operation, Status.VERIFIED, expected, state, reason)
    wait = backoff.after(operation.reads, longest=5 if operation.reads < 20 else 300)
    leases.give_back(operation, retry_in=wait if operation.reads < READS_WHILE_UNKNOWN else None)


def _expected(frozen: Frozen) -> Json | None:
    try:
        return observing.expectation(frozen.contract.expect, frozen.scope())
    except ExpressionError:
        return None


def _read(frozen: Frozen, how: Observe | Confirm) -> Json:
    book = rulebook.current(frozen.operation.workspace)
    try:
        scope = frozen.scope()
    except ExpressionError as error:
        raise observing.Unreadable(str(error)) from None
    return runtime.run(observing.take(book, frozen.operation.target, how, scope)).state


def _unverified(operation: Operation, reason: str) -> None:
    transitions.move(operation, Status.UNVERIFIED, reason=reason, audit={"verdict": "not_read"})


def _conclude(
    operation: Operation, to: Status, expected: Json | None, state: Json, reason: str | None
) -> None:
    transitions.move(
        operation,
        to,
        code=Code.MISMATCH if to == Status.MISMATCH else "",
        reason=reason,
        payload={"expected": expected, "observed": state},
        audit={"observed": state, "verdict": str(to)},
    )
