"""The target's word is not proof: reading the state back. Only reads are repeated here."""

from django.conf import settings
from django.utils import timezone

from approvals import transitions, turns
from approvals.models import Operation
from approvals.states import Status
from approvals.types import Json
from audit import chain
from gateway.catalog import rulebook
from gateway.config.contracts import Confirm, Observe
from gateway.config.expressions import ExpressionError
from gateway.connectors import runtime
from gateway.operations.call.stored import Frozen, Unmasked
from gateway.operations.upstream import moves, observing
from gateway.operations.upstream.observing import Reading
from gateway.policy.refusals import Code

from . import backoff, guarded, leases, other_causes

# Some targets are slow to show a write: about ten seconds of reads before it is a mismatch.
READS_BEFORE_MISMATCH = 5
READS_BEFORE_UNVERIFIED = 10
# About a day. After that only a person settles it.
READS_WHILE_UNKNOWN = 300
# For a target that asks us to wait before we read back. Later writes to the resource wait too.
LONGEST_WAIT_SECONDS = 300

FOUND_BY_READING = "The target's answer was lost or was an error, but reading shows the change."
OVERTAKEN = (
    f"{FOUND_BY_READING} A later write to the same resource was sent meanwhile, and this one may "
    "have replaced its effect."
)
NOT_COMPARABLE = (
    "Nothing is expected to compare with. The contract cannot predict this call: it may set no "
    "field, set one that the read does not show, or send null for one that has a value."
)
PERHAPS_ANOTHERS = (
    "The target shows the change, but another operation on the same resource may have made it. "
    "A person must record whether this one ran."
)


def verify(operation: Operation) -> None:
    if _is_damaged(operation):
        return _unverified(operation, "The stored call cannot be decrypted.")
    call = Unmasked(operation)
    how, expected = call.contract.confirm or call.contract.observe, _expected(call)
    # What a guarded write committed is known, but perhaps not all of it.
    unprovable = call.prepared["unprovable"] if call.prepared else ""
    if unprovable and expected is None:
        return _unverified(operation, unprovable)
    if (how is None and call.prepared is None) or operation.klass == "read":
        return _unverified(operation, "This tool's contract gives no way to read the result back.")
    try:
        reading = _read(call, how)
    except observing.Unreadable as error:
        wait = backoff.heeding(error, operation.reads, longest=2)
        if operation.reads >= READS_BEFORE_UNVERIFIED or wait > LONGEST_WAIT_SECONDS:
            return _unverified(operation, f"The result could not be read back. {error}")
        return leases.give_back(operation, retry_in=wait)
    if expected is None:
        reason = NOT_COMPARABLE if call.contract.expect else "Nothing is expected to compare with."
        _conclude(call, Status.UNVERIFIED, reading, reason)
    elif observing.meets(expected, _comparable(call, reading)):
        to = Status.UNVERIFIED if unprovable else Status.VERIFIED
        _conclude(
            call, to, reading, unprovable or (operation.payload.reason if call.prepared else None)
        )
    elif operation.reads >= READS_BEFORE_MISMATCH:
        reason = "The target accepted the call, but its state is not what was expected."
        if call.prepared:
            reason = "It was committed as approved, but the rows are no longer as it left them."
        _conclude(call, Status.MISMATCH, reading, reason)
    else:
        leases.give_back(operation, retry_in=backoff.after(operation.reads, longest=2))


def settle(operation: Operation) -> None:
    """Only the new state settles `unknown`. The old one proves nothing: it may be in flight."""
    if _is_damaged(operation):
        return _leave_unknown(operation, None)
    call = Unmasked(operation)
    observe, expected = call.contract.observe, _expected(call)
    longest = 5 if operation.reads < 20 else 300
    wait, reason = backoff.after(operation.reads, longest=longest), None
    if call.prepared:
        reason = guarded.settle(call)
        if operation.status == Status.UNKNOWN:
            _leave_unknown(
                operation, wait if operation.reads < READS_WHILE_UNKNOWN else None, reason
            )
        return None
    if observe is None or expected is None:
        return _leave_unknown(operation, None)
    try:
        reading = _read(call, observe)
    except observing.Unreadable as error:
        wait = backoff.heeding(error, operation.reads, longest=longest)
    else:
        # If it was so already, finding it so does not tell whether the write arrived.
        shows = observing.meets(expected, _comparable(call, reading))
        if shows and not observing.meets(expected, call.before):
            if not other_causes.exist(call, expected):
                reason = OVERTAKEN if other_causes.was_overtaken(operation) else FOUND_BY_READING
                return _conclude(call, Status.VERIFIED, reading, reason)
            reason = PERHAPS_ANOTHERS
    _leave_unknown(operation, wait if operation.reads < READS_WHILE_UNKNOWN else None, reason)


def _leave_unknown(operation: Operation, wait: float | None, reason: str | None = None) -> None:
    """It holds its resources for this first read, and for as long as its answer may still come."""
    with chain.writing(operation.workspace):
        operation.refresh_from_db(fields=["listening_until"])
        now = timezone.now()
        if (left := ((operation.listening_until or now) - now).total_seconds()) > 0:
            wait = min(wait or left, left)
        leases.give_back(operation, retry_in=wait, reason=reason)
        if left <= 0:
            turns.leave(operation)


def _is_damaged(operation: Operation) -> bool:
    """Then no read can tell anything, and it must not hold its resources for ever."""
    settings.KEYRING.check()
    return operation.payload.readable("request") is None


def _expected(call: Frozen) -> Json | None:
    if call.prepared:
        return call.prepared["expected"] or None
    try:
        return observing.expectation(call.contract.expect, call.scope())
    except ExpressionError:
        return None


def _read(call: Unmasked, how: Observe | Confirm | None) -> Reading:
    book = rulebook.current(call.operation.workspace)
    # Another system may show the expected state without ever having had the write.
    if moves.has_moved(book, call.operation.target, since=call.operation.policy_version):
        raise observing.Unreadable("The target is no longer at the address that this was sent to.")
    if how is None:
        return runtime.run(observing.read_back(book, call))
    try:
        scope = call.scope()
    except ExpressionError as error:
        raise observing.Unreadable(str(error)) from None
    return runtime.run(observing.take(book, call.operation.target, how, scope))


def _comparable(call: Unmasked, reading: Reading) -> Json:
    """Like with like: the first release kept only the masked `before` of what it had sent."""
    return reading.true_state if call.is_known("before") or not call.before else reading.state


def _unverified(operation: Operation, reason: str) -> None:
    transitions.move(operation, Status.UNVERIFIED, reason=reason, audit={"verdict": "not_read"})


def _conclude(call: Unmasked, to: Status, reading: Reading, reason: str | None) -> None:
    operation, book = call.operation, rulebook.current(call.operation.workspace)
    found = {"observed": reading.state, **call.keeping(observed=reading.unmasked)}
    if call.prepared:
        found["expected"] = _expected(Frozen(operation))
    elif operation.target in book.targets:  # It may have been removed during the read.
        shown = Frozen(operation)
        found["expected"] = observing.shown_expectation(book, shown, shown.before)
    transitions.move(
        operation,
        to,
        code=Code.MISMATCH if to == Status.MISMATCH else "",
        reason=reason,
        payload=found,
        audit={"observed": reading.state, "verdict": str(to)},
    )
