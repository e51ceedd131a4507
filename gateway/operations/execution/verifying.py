"""The target's word is not proof: reading the state back. Only reads are repeated here."""

from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone

from approvals import transitions, turns
from approvals.models import Operation
from approvals.states import Status
from audit import chain
from gateway.operations.call.stored import Frozen, Unmasked
from gateway.operations.upstream import observing, other_causes, reading_back
from gateway.operations.upstream.observing import Reading
from gateway.policy.refusals import Code

from . import backoff, guarded, leases
from .guarded import PERHAPS_ANOTHERS

# Some targets are slow to show a write: about ten seconds of reads before it is a mismatch.
READS_BEFORE_MISMATCH = 5
READS_BEFORE_UNVERIFIED = 10
# About a day. After that only a person settles it.
READS_WHILE_UNKNOWN = 300
# For a target that asks us to wait before we read back. Later writes to the resource wait too.
LONGEST_WAIT_SECONDS = 300
# After HTTP 202, or while the target says that it is at work, unless the contract has `verify_for`.
WHILE_AT_WORK = timedelta(minutes=15)

FOUND_BY_READING = "The target's answer was lost or was an error, but reading shows the change."
OVERTAKEN = (
    f"{FOUND_BY_READING} A later write to the same resource was sent meanwhile, and this one may "
    "have replaced its effect."
)
NOT_COMPARABLE = (
    "Nothing is expected to compare with. The contract cannot predict this call: it may set no "
    "field, set one that the read does not show, or send null for one that has a value."
)
NOT_AS_EXPECTED = "The target accepted the call, but its state is not what was expected."
NOTHING_NAMED = "The result could not be read back. The target's answer does not say what to read."
STILL_AT_WORK = "The target has accepted the call, and does not show the change yet."
NOT_FINISHED = "The target accepted the call, and says that it has not finished. It may yet fail."


def verify(operation: Operation) -> None:
    if _is_damaged(operation):
        return _unverified(operation, "The stored call cannot be decrypted.")
    call = Unmasked(operation)
    how, expected = call.contract.confirm or call.contract.observe, reading_back.expected(call)
    # What a guarded write committed is known, but perhaps not all of it.
    unprovable = call.prepared["unprovable"] if call.prepared else ""
    if unprovable and expected is None:
        return _unverified(operation, unprovable)
    if (how is None and call.prepared is None) or operation.klass == "read":
        return _unverified(operation, "This tool's contract gives no way to read the result back.")
    if how and not reading_back.can_be_asked(call, how):
        return _unverified(operation, NOTHING_NAMED)
    shown = Frozen(operation).prepared or {}
    incomplete, if_not_found = shown.get("incomplete"), shown.get("if_not_found", NOT_AS_EXPECTED)
    try:
        reading = reading_back.read(call, how)
    except observing.SessionGone as error:
        reason = f"The result could not be read back. {error}"
        return _unverified(operation, reason, Code.SESSION_LOST)
    except observing.Unreadable as error:
        if incomplete:
            audit = {"verdict": "not_read"}
            transitions.move(
                operation, Status.MISMATCH, code=Code.MISMATCH, reason=if_not_found, audit=audit
            )
            return None
        if _wait_longer(call, f"Waiting to read the result back. {error}", error=error):
            return None
        wait = backoff.heeding(error, operation.reads, longest=2)
        if operation.reads >= READS_BEFORE_UNVERIFIED or wait > LONGEST_WAIT_SECONDS:
            code = Code.NOT_FINISHED if operation.verify_until else ""
            return _unverified(operation, f"The result could not be read back. {error}", code)
        return leases.give_back(operation, retry_in=wait)
    if incomplete:
        _conclude(call, Status.MISMATCH, reading, if_not_found)
    elif reading.failed:
        _conclude(
            call, Status.MISMATCH, reading, "The target accepted the call, then failed at it."
        )
    elif reading.pending:
        if not _wait_longer(call, STILL_AT_WORK, reading=reading):
            _conclude(call, Status.UNVERIFIED, reading, NOT_FINISHED, Code.NOT_FINISHED)
    elif expected is None:
        reason = NOT_COMPARABLE if call.contract.expect else "Nothing is expected to compare with."
        _conclude(call, Status.UNVERIFIED, reading, reason)
    elif reading_back.shows(call, expected, reading):
        unprovable = reading_back.proves_nothing(call, expected)
        to = Status.UNVERIFIED if unprovable else Status.VERIFIED
        told = operation.payload.reason if call.prepared and not operation.verify_until else None
        _conclude(call, to, reading, unprovable or told)
    elif _wait_longer(call, STILL_AT_WORK, reading=reading):
        pass
    elif operation.reads >= READS_BEFORE_MISMATCH:
        _conclude(call, Status.MISMATCH, reading, if_not_found)
    else:
        leases.give_back(operation, retry_in=backoff.after(operation.reads, longest=2))


def _wait_longer(
    call: Unmasked, reason: str, *, reading: Reading | None = None, error: Exception | None = None
) -> bool:
    """For a target that is known to take its time. False once that time is up."""
    operation, now = call.operation, timezone.now()
    until = operation.verify_until or _deadline(
        call, now, pending=bool(reading and reading.pending)
    )
    if until is None or until <= now:
        return False
    longest = 2 if operation.reads < 30 else 10 if operation.reads < 120 else 60
    wait = backoff.heeding(error, operation.reads, longest=longest)
    with chain.writing(operation.workspace):
        found = reading_back.as_payload(call, reading) if reading else None
        transitions.update(operation, payload=found, verify_until=until)
        leases.give_back(
            operation, retry_in=min(wait, (until - now).total_seconds()), reason=reason
        )
    return True


def _deadline(call: Unmasked, now: datetime, *, pending: bool) -> datetime | None:
    accepted = reading_back.was_only_accepted(call)
    period = call.contract.verify_for or (WHILE_AT_WORK if accepted or pending else None)
    return now + period if period else None


def settle(operation: Operation) -> None:
    """Only the new state settles `unknown`. The old one proves nothing: it may be in flight."""
    if _is_damaged(operation):
        return _leave_unknown(operation, None)
    call = Unmasked(operation)
    observe, expected = call.contract.observe, reading_back.expected(call)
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
        reading = reading_back.read(call, observe)
    except observing.SessionGone as error:
        return _leave_unknown(operation, None, f"No reading can tell whether it ran. {error}")
    except observing.Unreadable as error:
        wait = backoff.heeding(error, operation.reads, longest=longest)
    else:
        # If it was so already, finding it so does not tell whether the write arrived.
        shows = reading_back.shows(call, expected, reading)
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


def _unverified(operation: Operation, reason: str, code: str = "") -> None:
    audit = {"verdict": "not_read"}
    transitions.move(operation, Status.UNVERIFIED, code=code, reason=reason, audit=audit)


def _conclude(
    call: Unmasked, to: Status, reading: Reading, reason: str | None, code: str = ""
) -> None:
    transitions.move(
        call.operation,
        to,
        code=Code.MISMATCH if to == Status.MISMATCH else code,
        reason=reason,
        payload=reading_back.as_payload(call, reading),
        audit={"observed": reading.state, "verdict": str(to)},
    )
