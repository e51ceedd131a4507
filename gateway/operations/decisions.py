"""A person approves or rejects one digest."""

from django.utils import timezone

from approvals import handles, transitions
from approvals.models import Decision, Operation
from approvals.states import Status
from gateway.identity.callers import Caller
from gateway.policy import values
from gateway.policy.refusals import Refusal

from . import access, authority, ballots, counters, recording, voters
from .calls import asked_by

MAX_COMMENT = 2000
# Refusals that mean "not as things are now", not "not you".
CONFLICTS = frozenset({"wrong_digest", "closed", "already_decided"})


def decide(
    caller: Caller, operation_id: str, decision: str, digest: str, comment: str = ""
) -> Operation:
    with recording.acting(caller, "decide", operation_id) as caller:
        if decision not in ("approve", "reject"):
            raise Refusal("invalid_arguments", "The decision is approve or reject.")
        check_words(comment)
        operation = access.find(caller, operation_id)
        require_open(operation, digest)
        seat = ballots.seat_for(caller, operation, approving=decision == "approve")
        cast = voters.approvals(operation)
        if decision == "approve" and any(vote.approver_id == caller.user_id for vote in cast):
            raise Refusal("already_decided", "You have already approved it.")
        _record(caller, operation, decision, seat, comment)
        if decision == "reject":
            reason = f"Rejected by {caller.name}" + (f": {comment}" if comment else ".")
            transitions.move(
                operation,
                Status.REJECTED,
                actor=caller.user_id,
                code="rejected",
                reason=reason,
                decided_at=timezone.now(),
            )
        elif voters.approved(operation):
            approvers = [caller.user_id, *(vote.approver_id for vote in cast)]
            handles.approve(operation, actor=caller.user_id, approvers=approvers)
    counters.DECISIONS.labels(caller.workspace, decision).inc()
    return operation


def require_open(operation: Operation, digest: str) -> None:
    authority.stop_if_void(operation)
    if operation.status != Status.PENDING:
        raise Refusal(
            "closed", f"The operation is {operation.status}, and takes no more decisions."
        )
    if digest != operation.digest:
        raise ballots.wrong_digest()


def check_words(comment: str) -> None:
    values.check(comment, 1, ("comment",))
    if len(comment) > MAX_COMMENT:
        raise values.invalid(("comment",), f"must be at most {MAX_COMMENT} characters")


def _record(
    caller: Caller, operation: Operation, decision: str, seat: ballots.Seat, comment: str
) -> None:
    row = Decision(
        workspace=caller.workspace,
        operation=operation,
        approver_id=caller.user_id,
        on_behalf_of_id=seat.on_behalf_of,
        digest=operation.digest,
        decision=decision,
        second_factor=seat.second_factor,
        authentication=list(caller.authentication.methods) if caller.authentication else [],
    )
    row.comment = comment or None
    row.save(force_insert=True)
    transitions.update(operation)  # so that a page which follows it sees the vote
    transitions.record(
        operation,
        "operation.decided",
        decision=decision,
        on_behalf_of=seat.on_behalf_of,
        **asked_by(caller),
    )
