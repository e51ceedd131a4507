"""A person records what reading could not find out."""

import math

from django.utils import timezone

from approvals import transitions
from approvals.models import Operation
from approvals.states import Status
from gateway.identity.callers import Caller
from gateway.operations.call.incoming import asked_by
from gateway.operations.checks import visibility
from gateway.operations.records import recording
from gateway.policy.refusals import Code, Refusal

from . import decisions


def may_settle(caller: Caller, operation: Operation) -> bool:
    """Saying "it did not run" frees the budget and the retry, so it is not the requester's say."""
    own = caller.user_id == operation.operator_id
    as_admin = caller.in_browser and "admin" in caller.roles and not own
    return operation.status == Status.UNKNOWN and (
        as_admin or visibility.eligible(caller, operation)
    )


def in_doubt(operation: Operation) -> Operation:
    """For a plan, the first of its steps whose outcome is unknown."""
    if not (operation.is_plan and operation.status == Status.UNKNOWN):
        return operation
    unknown = operation.steps.filter(status=Status.UNKNOWN).select_related("payload")
    return min(
        unknown, key=lambda step: ((step.position or 0) < 0, step.position), default=operation
    )


def seconds_of_listening(operation: Operation) -> int:
    """For how much longer a late answer may come."""
    operation = in_doubt(operation)
    if operation.status != Status.UNKNOWN or operation.listening_until is None:
        return 0
    return max(math.ceil((operation.listening_until - timezone.now()).total_seconds()), 0)


def settle(caller: Caller, operation_id: str, *, ran: bool, note: str = "") -> Operation:
    with recording.acting(caller, "settle", operation_id) as caller:
        decisions.check_words(note)
        asked_about = visibility.find(caller, operation_id)
        operation = in_doubt(asked_about)
        if operation.status != Status.UNKNOWN:
            raise Refusal(Code.CLOSED, f"The operation is already {operation.status}.")
        if not may_settle(caller, operation):
            raise Refusal(Code.FORBIDDEN, "One of its approvers or an admin must record this.")
        if not ran and (seconds := seconds_of_listening(operation)):
            reason = f"The target may still be working on it. Try again in {seconds} seconds."
            raise Refusal(Code.CLOSED, reason)
        said = f"{caller.name} recorded that it {'ran' if ran else 'did not run'}"
        transitions.move(
            operation,
            Status.UNVERIFIED if ran else Status.FAILED,
            actor=caller.user_id,
            code=Code.SETTLED,
            reason=said + (f": {note}" if note else "."),
            audit={"authentication": asked_by(caller).get("authentication")},
        )
    return Operation.objects.get(pk=operation_id) if asked_about.is_plan else operation
