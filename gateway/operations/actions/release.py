"""What a requester can do with its own operation: run it once approved, or cancel it."""

from approvals import handles, plans, states, transitions
from approvals.models import Operation
from approvals.states import Status
from gateway.identity.callers import Caller
from gateway.operations.checks import revalidation, visibility
from gateway.operations.records import recording
from gateway.policy import grants
from gateway.policy.refusals import Code, Refusal, forbidden, not_found


class NotNow(Refusal):
    """Refused to the operation's owner, who is told how it really stands."""

    def __init__(self, operation: Operation, code: Code, reason: str) -> None:
        super().__init__(code, reason)
        self.operation = operation


def execute(caller: Caller, handle: str) -> Operation:
    """Holding a handle gives nothing: it must be the caller's own."""
    found = handles.find(caller.workspace, handle)
    return run(caller, found.pk if found else "")


def run(caller: Caller, operation_id: str) -> Operation:
    with recording.acting(caller, "execute_operation", operation_id or None) as caller:
        operation = _own(caller, operation_id)
        revalidation.stop_if_void(operation)
        if handles.was_redeemed(operation):
            raise NotNow(operation, Code.HANDLE_USED, "This handle was already used.")
        if operation.code == Code.HANDLE_EXPIRED:
            raise NotNow(operation, Code.HANDLE_EXPIRED, "This handle has expired.")
        if operation.status != Status.APPROVED:
            raise NotNow(operation, Code.CLOSED, f"The operation is {operation.status}.")
        if not grants.needed(operation.klass) <= caller.classes:
            raise forbidden()
        try:
            handles.redeem(operation, actor=caller.user_id)
        except transitions.Overtaken:
            raise NotNow(operation, Code.HANDLE_EXPIRED, "This handle has expired.") from None
    return operation


def cancel(caller: Caller, operation_id: str) -> Operation:
    with recording.acting(caller, "cancel_operation", operation_id) as caller:
        operation = _own(caller, operation_id)
        operation, reason = operation.plan or operation, "The requester cancelled it."
        if operation.is_plan and operation.status in plans.RUNNING:
            asked = {"actor": caller.user_id, "code": Code.CANCELLED, "reason": reason}
            if not plans.cancel_the_rest(operation, **asked):
                raise NotNow(operation, Code.NOT_CANCELLABLE, "None of its steps still waits.")
            return visibility.find(caller, operation.pk)
        if operation.status in states.WAITING:
            transitions.move(
                operation,
                Status.CANCELLED,
                actor=caller.user_id,
                code=Code.CANCELLED,
                reason=reason,
            )
        elif operation.status != Status.CANCELLED:
            reason = f"The operation is {operation.status}; it is too late to cancel it."
            raise NotNow(operation, Code.NOT_CANCELLABLE, reason)
    return operation


def _own(caller: Caller, operation_id: str) -> Operation:
    operation = visibility.find(caller, operation_id)
    if not visibility.is_owner(caller, operation):
        raise not_found()
    return operation
