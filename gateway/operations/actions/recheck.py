"""A person has the target read again, for a change that it did not show in time."""

from approvals import states, transitions, undos
from approvals.models import Operation
from approvals.states import Status
from gateway.identity.callers import Caller
from gateway.operations.call.stored import Frozen, Unmasked
from gateway.operations.checks import visibility
from gateway.operations.records import recording
from gateway.operations.upstream import observing, other_causes, reading_back
from gateway.operations.upstream.observing import Reading
from gateway.policy.refusals import Code, Refusal

SHOWN_LATER = (
    "When {name} had it read again, the target showed the expected state. It did not at first, "
    "and a reading cannot tell whether someone made it so outside Counterseal."
)
PERHAPS_ANOTHERS = (
    "When it was read again, the target showed the expected state, but another operation on the "
    "same resource may have made it so."
)
ENDED_OTHERWISE = "The target is no longer at work on it, and its state is not what was expected."
ENDED_UNCOMPARED = "The target is no longer at work on it. Nothing is expected to compare with."


def may_recheck(caller: Caller, operation: Operation) -> bool:
    return (
        caller.in_browser
        and _is_unconfirmed(operation)
        and (
            "admin" in caller.roles
            or visibility.is_owner(caller, operation)
            or visibility.eligible(caller, operation)
        )
    )


def recheck(caller: Caller, operation_id: str) -> Operation:
    """Nothing is sent. Raises Refusal if the target cannot be read."""
    with recording.acting(caller, "recheck", operation_id) as caller:
        call = Unmasked(_checkable(caller, operation_id))
    try:
        reading = reading_back.read(call, call.contract.confirm or call.contract.observe)
    except observing.Unreadable as error:
        raise Refusal(Code.TARGET_UNAVAILABLE, f"The target could not be read. {error}") from None
    with recording.acting(caller, "recheck", operation_id) as caller:
        operation = _checkable(caller, operation_id)
        _record(caller, Unmasked(operation), reading)
    return operation


def _is_unconfirmed(operation: Operation) -> bool:
    return (
        operation.code in (Code.MISMATCH, Code.NOT_FINISHED)
        and operation.status in (Status.MISMATCH, Status.UNVERIFIED)
        and not operation.is_plan
        # A running plan acts on how its steps ended, and may be undoing the others.
        and (operation.plan is None or operation.plan.status in states.ENDED)
        and operation.payload.readable("request") is not None
        and not (Frozen(operation).prepared or {}).get("incomplete")
        and not undos.done_or_under_way(operation)
    )


def _checkable(caller: Caller, operation_id: str) -> Operation:
    operation = visibility.find(caller, operation_id)
    if not _is_unconfirmed(operation):
        raise Refusal(Code.CLOSED, f"It is {operation.status}, and there is nothing left to check.")
    if not may_recheck(caller, operation):
        raise Refusal(Code.FORBIDDEN, "Its requester, an approver of it or an admin may do this.")
    return operation


def _record(caller: Caller, call: Unmasked, reading: Reading) -> None:
    operation, expected = call.operation, reading_back.expected(call)
    found, seen = reading_back.as_payload(call, reading), {"observed": reading.state}
    to, code, reason, noted = None, "", None, {}
    if expected and reading_back.shows(call, expected, reading):
        if other_causes.exist(call, expected):
            noted = {"reason": PERHAPS_ANOTHERS}
        else:
            unprovable = reading_back.proves_nothing(call, expected)
            to = Status.UNVERIFIED if unprovable else Status.VERIFIED
            reason = unprovable or SHOWN_LATER.format(name=caller.name)
    elif operation.status == Status.UNVERIFIED and not reading.pending:
        if expected or reading.failed:
            to, code, reason = Status.MISMATCH, Code.MISMATCH, ENDED_OTHERWISE
        else:
            to, reason = Status.UNVERIFIED, ENDED_UNCOMPARED
    transitions.record(operation, "operation.rechecked", actor=caller.user_id, **seen)
    if to == operation.status:
        transitions.update(operation, payload={**found, "reason": reason}, code=code)
    elif to is None:
        # Undo warns of any change since the stored reading, so a later one must not replace it.
        transitions.update(operation, payload=noted | (found if reading.pending else {}))
    else:
        audit = {**seen, "verdict": str(to)}
        transitions.move(
            operation,
            to,
            actor=caller.user_id,
            code=code,
            reason=reason,
            payload=found,
            audit=audit,
        )
