"""A person approves or rejects one digest."""

from collections.abc import Mapping
from dataclasses import replace

from django.utils import timezone

from approvals import handles, ids, plans, transitions
from approvals.models import Decision, Operation
from approvals.states import Status
from gateway.identity.callers import Caller
from gateway.operations.call.incoming import asked_by
from gateway.operations.call.stored import Frozen
from gateway.operations.checks import revalidation, signatures, visibility, voters
from gateway.operations.checks.statements import Wanted
from gateway.operations.records import metrics, recording
from gateway.policy import values
from gateway.policy.refusals import Code, Refusal

MAX_COMMENT = 2000
# Refusals that mean "not as things are now", not "not you".
CONFLICTS = frozenset({Code.WRONG_DIGEST, Code.CLOSED, Code.ALREADY_DECIDED})


def decide(
    caller: Caller, operation_id: str, decision: str, digest: str, comment: str = "", step: str = ""
) -> Operation:
    """`step` is the id or the number of the step of a plan that a rejection's comment is about."""
    with recording.acting(caller, "decide", operation_id) as caller:
        if decision not in ("approve", "reject"):
            raise Refusal(Code.INVALID_ARGUMENTS, "The decision is approve or reject.")
        check_words(comment)
        operation = visibility.find(caller, operation_id)
        require_open(operation, digest)
        cast = voters.approvals(operation)
        if decision == "approve" and any(vote.approver_id == caller.user_id for vote in cast):
            voters.seat_for(caller, operation, approving=False)
            raise Refusal(Code.ALREADY_DECIDED, "You have already approved it.")
        seat = voters.seat_for(caller, operation, approving=decision == "approve")
        faulted = _step_of(operation, step) if step and decision == "reject" else None
        _record(caller, operation, decision, seat, comment)
        if decision == "reject":
            where = f" at {plans.name(faulted)}" if faulted else ""
            reason = f"Rejected by {caller.name}{where}" + (f": {comment}" if comment else ".")
            if faulted:
                transitions.move(faulted, Status.REJECTED, actor=caller.user_id, code=Code.REJECTED)
            transitions.move(
                operation,
                Status.REJECTED,
                actor=caller.user_id,
                code=Code.REJECTED,
                reason=reason,
                decided_at=timezone.now(),
            )
        elif voters.approved(operation):
            approvers = [caller.user_id, *(vote.approver_id for vote in cast)]
            handles.approve(operation, actor=caller.user_id, approvers=approvers)
    metrics.DECISIONS.labels(caller.workspace, decision).inc()
    return operation


def signature_for_all(caller: Caller, digests: Mapping[str, str]) -> Wanted | None:
    """One signature for a batch, if any of it needs one. `digests` is by the operation's id."""
    found = visibility.visible(caller).filter(pk__in=list(filter(ids.is_operation, digests)))
    shown = [
        each for each in found.filter(status=Status.PENDING) if each.digest == digests[each.pk]
    ]
    asked = [voters.signing(caller, each) for each in sorted(shown, key=lambda o: o.created_at)]
    signable = [wanted for _, wanted in filter(None, asked) if wanted.keys]
    if not signable:
        return None
    # A key that may sign the oldest may sign the rest.
    return replace(signable[0], subjects=[each.subjects[0] for each in signable])


def was_made(caller: Caller, operation_id: str, decision: str, digest: str) -> bool:
    """Whether this very decision of theirs is on record, and counts."""
    theirs = Decision.objects.filter(
        workspace=caller.workspace, operation=operation_id, approver=caller.user_id, voided_at=None
    )
    return (decision, digest) in theirs.values_list("decision", "digest")


def require_open(operation: Operation, digest: str) -> None:
    revalidation.stop_if_void(operation)
    if operation.status != Status.PENDING:
        raise Refusal(
            Code.CLOSED, f"The operation is {operation.status}, and takes no more decisions."
        )
    if digest != operation.digest:
        raise voters.wrong_digest()


def check_words(comment: str) -> None:
    values.check(comment, 1, ("comment",))
    if len(comment) > MAX_COMMENT:
        raise values.invalid(("comment",), f"must be at most {MAX_COMMENT} characters")


def _step_of(plan: Operation, named: str) -> Operation:
    steps = plans.steps(plan)
    by_name = {str(step.position): step for step in steps}
    by_name |= {Frozen(step).step["id"]: step for step in steps}
    if named not in by_name:
        raise values.invalid(("step",), "is not a step of this operation")
    return by_name[named]


def _record(
    caller: Caller, operation: Operation, decision: str, seat: voters.Seat, comment: str
) -> None:
    transitions.record(
        operation,
        "operation.decided",
        decision=decision,
        on_behalf_of=seat.on_behalf_of,
        hash=signatures.hash_of(seat.signature),
        **asked_by(caller),
    )
    signatures.spend_on_vote(seat.signature)
    row = Decision(
        workspace=caller.workspace,
        operation=operation,
        approver_id=caller.user_id,
        on_behalf_of_id=seat.on_behalf_of,
        digest=operation.digest,
        decision=decision,
        second_factor=seat.second_factor,
        signature=seat.signature,
        authentication=list(caller.authentication.methods) if caller.authentication else [],
    )
    row.comment = comment or None
    row.save(force_insert=True)
    transitions.update(operation)  # so that a page which follows it sees the vote
