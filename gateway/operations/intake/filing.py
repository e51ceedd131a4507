"""Filing a call as an operation: denied, pending, or on its way."""

from contextlib import suppress

from approvals import handles, quorum, transitions
from approvals.models import Operation, Reservation
from approvals.states import Status
from audit import chain, events
from gateway.catalog import rulebook
from gateway.connectors.base import TOOLS_CALL
from gateway.operations.call.incoming import Call
from gateway.operations.checks import revalidation, voters
from gateway.operations.process import database, request_id
from gateway.operations.records import rate_limit, recording
from gateway.operations.upstream import observing
from gateway.policy import rules
from gateway.policy.refusals import Code, Refusal
from gateway.policy.rules import Verdict

from . import budgets, dry_runs, freezing, repeats, standing_cover
from .repeats import Earlier, Filed


async def file(call: Call, verdict: Verdict, earlier: Earlier) -> Filed:
    if call.tool.method != TOOLS_CALL:
        require_not_denied(verdict)
        raise Refusal(
            Code.POLICY_DENIED, "A rule or a budget holds this read; only a tool call can wait."
        )
    if call.trial:
        require_not_denied(verdict)
        raise Refusal(Code.POLICY_DENIED, "A rule or a budget holds this read, so no trial runs.")
    if verdict.outcome == "approve" or (earlier.twin and verdict.outcome == "allow"):
        await take_preview(call)
        await dry_runs.try_out(call)
    return await database.run(_file, call, verdict, earlier.overwritten)


async def take_preview(call: Call) -> None:
    """If it cannot be read now, the page says so and a worker tries again."""
    observe = call.tool.contract.observe
    if observe and call.before is None and call.klass != "read":
        with suppress(observing.Unreadable):
            await observing.note_before(call, observe)


def require_not_denied(verdict: Verdict) -> None:
    if verdict.outcome == "deny":
        names = tuple(rule.name for rule in verdict.matched if rule.then == "deny")
        raise Refusal(Code.POLICY_DENIED, f"The rule {names[0]!r} forbids this call.", rules=names)


def _file(call: Call, verdict: Verdict, overwritten: str) -> Filed:
    workspace, actor = call.caller.workspace, call.caller.user_id
    # Drafting is much of the work, and without approvers it needs nothing that the lock guards.
    allowed = None if verdict.demands else _draft(call, verdict, Earlier())
    with chain.writing(workspace):
        recording.still_entitled(call.caller)
        rate_limit.save(workspace)
        earlier = repeats.match(call, overwritten)
        if earlier.answer:
            joined = {"operation": earlier.answer.operation.id, "outcome": "replayed"}
            events.record(workspace, "call", decision="allow", **call.described(), **joined)
            return earlier.answer

        operation = allowed if allowed and not earlier.twin else _draft(call, verdict, earlier)
        if operation.demands and not operation.standing:
            require_room(call)
        try:
            shares = _admit(operation, verdict)
        except Refusal as refusal:
            _deny(operation, refusal)
            transitions.begin(operation, actor=actor)
            return Filed(operation)
        freezing.save_touches(operation, call)
        transitions.begin(operation, actor=actor, announce=not operation.standing)
        Reservation.objects.bulk_create(shares)
        if operation.standing:
            approvers = operation.standing.votes.filter(voided_at=None)
            handles.approve(operation, actor="system", approvers=[v.approver_id for v in approvers])
        # The configuration may have changed while the preview was being read.
        if (book := rulebook.current(workspace)) is not call.book:
            revalidation.stop_if_void(operation, book)
    return Filed(operation)


def _draft(call: Call, verdict: Verdict, earlier: Earlier) -> Operation:
    operation = freezing.blank(call, request_id.current() or request_id.begin())
    demands = verdict.demands
    if earlier.twin:
        # Whatever rules and standing approvals say, a person looks at a possible duplicate.
        operation.duplicate_of = earlier.twin
        demands = demands or [rules.default_demand(call.book.document)]
    elif demands and (covering := standing_cover.covering(call, demands)):
        operation.standing = covering
        if not call.tool.classified_by_state:
            # Nobody will see it: like an allowed call, it is read at execution.
            call.before = call.unmasked_before = None
    freezing.freeze(operation, call, verdict, demands)
    operation.status = Status.PENDING if demands else Status.QUEUED
    return operation


def _admit(operation: Operation, verdict: Verdict) -> list[Reservation]:
    require_not_denied(verdict)
    shares = budgets.shares(operation, verdict.budgets)
    if operation.demands and not operation.standing:
        voters.require_enough(operation, quorum.load(operation.demands))
    return shares


def require_room(call: Call) -> None:
    caller, limit = call.caller, call.book.document.limits.pending
    waiting = Operation.objects.filter(
        operator=caller.user_id, status=Status.PENDING, workspace=caller.workspace
    )
    if waiting.count() >= limit:
        reason = f"An operator may have {limit} requests waiting. Cancel some, or wait."
        raise Refusal(Code.LIMIT_EXCEEDED, reason)


def _deny(operation: Operation, refusal: Refusal) -> None:
    operation.status, operation.code = Status.DENIED, refusal.code
    operation.payload.reason = refusal.reason
    # The key stays free for a later try, and nobody is asked anything.
    operation.key = operation.audience = ""
    operation.standing = operation.due_at = operation.escalates_at = None
