"""What a requester can do with its own operation: run it once approved, or cancel it."""

from approvals import handles, states, transitions
from approvals.models import Operation
from approvals.states import Status
from gateway.identity.callers import Caller
from gateway.policy import grants
from gateway.policy.refusals import Refusal, forbidden, not_found

from . import access, authority, recording


class NotNow(Refusal):
    """Refused to the operation's owner, who is told how it really stands."""

    def __init__(self, operation: Operation, code: str, reason: str) -> None:
        super().__init__(code, reason)
        self.operation = operation


def execute(caller: Caller, handle: str) -> Operation:
    """Holding a handle gives nothing: it must be the caller's own."""
    found = handles.find(caller.workspace, handle)
    return run(caller, found.pk if found else "")


def run(caller: Caller, operation_id: str) -> Operation:
    with recording.acting(caller, "execute_operation", operation_id or None) as caller:
        operation = _own(caller, operation_id)
        authority.stop_if_void(operation)
        if handles.was_redeemed(operation):
            raise NotNow(operation, "handle_used", "This handle was already used.")
        if operation.code == "handle_expired":
            raise NotNow(operation, "handle_expired", "This handle has expired.")
        if operation.status != Status.APPROVED:
            raise NotNow(operation, "closed", f"The operation is {operation.status}.")
        if not grants.needed(operation.klass) <= caller.classes:
            raise forbidden()
        try:
            handles.redeem(operation, actor=caller.user_id)
        except transitions.Overtaken:
            raise NotNow(operation, "handle_expired", "This handle has expired.") from None
    return operation


def cancel(caller: Caller, operation_id: str) -> Operation:
    with recording.acting(caller, "cancel_operation", operation_id) as caller:
        operation = _own(caller, operation_id)
        if operation.status in states.WAITING:
            reason = "The requester cancelled it."
            transitions.move(
                operation, Status.CANCELLED, actor=caller.user_id, code="cancelled", reason=reason
            )
        elif operation.status != Status.CANCELLED:
            reason = f"The operation is {operation.status}; it is too late to cancel it."
            raise NotNow(operation, "not_cancellable", reason)
    return operation


def _own(caller: Caller, operation_id: str) -> Operation:
    operation = access.find(caller, operation_id)
    if not access.is_owner(caller, operation):
        raise not_found()
    return operation
