"""Whether a waiting operation may still run. Asked when deciding, redeeming and claiming."""

import logging
from contextlib import suppress
from dataclasses import dataclass, replace

from django.db import transaction
from django.utils import timezone

from approvals import digest, handles, plans, quorum, standing_status, states, transitions
from approvals.models import Operation
from approvals.states import Status
from audit import chain
from gateway.catalog import rulebook
from gateway.catalog.rulebook import Rulebook
from gateway.identity import callers, credentials
from gateway.identity.callers import Caller
from gateway.identity.models import Token
from gateway.operations.call import incoming
from gateway.operations.call.stored import Frozen, Unmasked
from gateway.operations.process import database
from gateway.policy import rules
from gateway.policy.refusals import Code, Refusal
from gateway.vault.keyring import Damaged

from . import accounts, lost_sessions, permissions, voters

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stop:
    status: Status
    code: Code
    reason: str


def objection(operation: Operation, book: Rulebook) -> Stop | None:
    if stop := _overdue(operation):
        return stop
    caller = credentials.standing_now(
        operation.workspace, operation.operator_id, operation.token_id
    )
    if caller is None:
        return Stop(Status.REVOKED, Code.REVOKED, "The operator's or the agent's access has ended.")
    if caller.signed_out and not _decided_with_the_warning(operation.plan or operation):
        reason = (
            "Its agent's refresh token was used twice, so someone else may have asked for this."
        )
        return Stop(Status.REVOKED, Code.REVOKED, reason)
    check = _of_the_steps if operation.is_plan else _of_the_call
    return check(operation, book, caller) or _approval_lapsed(operation)


def _decided_with_the_warning(operation: Operation) -> bool:
    """Whether a person has approved it since its refresh token was reused, or still has to."""
    if operation.decided_at is None:
        return operation.status == Status.PENDING
    token = Token.objects.filter(pk=operation.token_id)
    return token.filter(connection__reused_at__lte=operation.decided_at).exists()


def _of_the_call(operation: Operation, book: Rulebook, caller: Caller) -> Stop | None:
    return (
        _target_closed(operation, book)
        or _tool_changed(operation, book)
        or _tampered(operation)
        or _session_lost(operation, book)
        or _account_changed(operation, book, sent=operation.maybe_sent)
        or _no_longer_granted(operation, book, caller)
        or _rules_ask_more(operation, book, caller)
    )


def _of_the_steps(plan: Operation, book: Rulebook, caller: Caller) -> Stop | None:
    if stop := _tampered(plan):
        return stop
    steps = list(plan.steps.select_related("payload").order_by("position"))
    listed = Frozen(plan).arguments
    shown = [
        (each["operation"], each["digest"]) for each in listed["inverses"][::-1] + listed["steps"]
    ]
    if [(step.pk, step.digest) for step in steps] != shown:
        return Stop(Status.STALE, Code.DIGEST_CHANGED, "Its steps no longer fit its digest.")
    for step in steps:
        if stop := _of_the_call(step, book, caller):
            return replace(stop, reason=f"At {plans.name(step)}: {stop.reason}")
    return None


def stop_if_void(operation: Operation, book: Rulebook | None = None) -> bool:
    """Call it with the write lock held, on a row read under that lock."""
    if operation.status not in states.WAITING | {Status.PLANNED}:
        return False
    stop = objection(operation, book or rulebook.current(operation.workspace))
    if stop:
        transitions.move(operation, stop.status, code=stop.code, reason=stop.reason)
    return stop is not None


def stop_all_void(workspace: str) -> list[Operation]:
    """After any change of configuration or access, in the same transaction."""
    with chain.writing(workspace):
        book = rulebook.current(workspace)
        _end_outdated_standing(book)
        waiting = Operation.objects.filter(workspace=workspace, status__in=states.WAITING)
        stopped = [operation for operation in waiting if _stop_or_leave(operation, book)]
        planned = Operation.objects.filter(workspace=workspace, status=Status.PLANNED)
        to_come = planned.filter(plan__status__in=plans.RUNNING).order_by("position")
        return stopped + [step for step in to_come if _stop_or_leave(step, book)]


def _stop_or_leave(operation: Operation, book: Rulebook) -> bool:
    """No one row may undo a revocation. One that is left is checked again before it can run."""
    try:
        with transaction.atomic():
            return stop_if_void(operation, book)
    except transitions.Overtaken:
        return False  # a step that went with an earlier one of its plan
    except database.UNAVAILABLE:
        raise
    except Exception:
        logger.exception("%s could not be checked", operation.id)
        return False


def expire_if_overdue(operation: Operation) -> Operation:
    """The sweep does this too, but nobody may hear "pending" after the deadline."""
    if not _overdue(operation):
        return operation
    with chain.writing(operation.workspace):
        operation = Operation.objects.select_related("payload").get(pk=operation.pk)
        if stop := _overdue(operation):
            transitions.move(operation, stop.status, code=stop.code, reason=stop.reason)
    return operation


def _overdue(operation: Operation) -> Stop | None:
    if operation.status not in states.WAITING or operation.expires_at > timezone.now():
        return None
    if operation.status == Status.PENDING:
        return Stop(Status.EXPIRED, Code.EXPIRED, "Nobody decided it in time.")
    if operation.status == Status.APPROVED:
        return Stop(Status.EXPIRED, Code.HANDLE_EXPIRED, "It was approved, but not run in time.")
    why = operation.payload.readable("reason") or ""
    return Stop(Status.EXPIRED, Code.EXPIRED, f"It could not be run in time. {why}".strip())


def _target_closed(operation: Operation, book: Rulebook) -> Stop | None:
    served = book.targets.get(operation.target)
    if served and served.state.revoked_at:
        return Stop(Status.REVOKED, Code.TARGET_SUSPENDED, "An admin revoked the target.")
    if book.writes_paused and operation.klass != "read":
        return Stop(Status.REVOKED, Code.WRITES_PAUSED, "An admin paused all writes.")
    return None


def _tool_changed(operation: Operation, book: Rulebook) -> Stop | None:
    tool = book.tool(operation.target, operation.tool)
    if (
        tool is None
        or tool.definition_hash != operation.definition_hash
        or tool.name in book.targets[tool.target].changed_tools
    ):
        return Stop(Status.STALE, Code.TOOL_CHANGED, "The tool changed after this was asked for.")
    if tool.contract_hash != operation.contract_hash:
        reason = "The tool's contract or its target changed after this was asked for."
        return Stop(Status.STALE, Code.CONTRACT_CHANGED, reason)
    return None


def _tampered(operation: Operation) -> Stop | None:
    try:
        if operation.payload.request is not None and digest.compute(operation) == operation.digest:
            return None
    except Damaged:
        return Stop(Status.STALE, Code.DIGEST_CHANGED, "The stored call cannot be decrypted.")
    return Stop(Status.STALE, Code.DIGEST_CHANGED, "The stored call no longer fits its digest.")


def _session_lost(operation: Operation, book: Rulebook) -> Stop | None:
    reason = lost_sessions.objection(operation, book)
    return Stop(Status.STALE, Code.SESSION_LOST, reason) if reason else None


def _account_changed(operation: Operation, book: Rulebook, *, sent: bool) -> Stop | None:
    """A grant that is merely lost voids nothing: the same account may be connected again."""
    endpoint = book.targets[operation.target].endpoint
    if not endpoint.oauth:
        return None
    if (connection := accounts.serving(endpoint, operation.operator_id)) is None:
        return Stop(Status.REVOKED, Code.NOT_CONNECTED, "Its account was disconnected.")
    if accounts.has_changed(operation, connection, sent=sent):
        reason = "The account that is connected now is not known to be the one that was shown."
        return Stop(Status.STALE, Code.ACCOUNT_CHANGED, reason)
    return None


def _no_longer_granted(operation: Operation, book: Rulebook, caller: Caller) -> Stop | None:
    tool = book.targets[operation.target].tools[operation.tool]
    with suppress(Refusal):
        permissions.require_as_filed(caller, book, tool, Frozen(operation))
        return None
    return Stop(Status.REVOKED, Code.FORBIDDEN, "The operator is no longer granted this call.")


def _rules_ask_more(operation: Operation, book: Rulebook, caller: Caller) -> Stop | None:
    tool = book.targets[operation.target].tools[operation.tool]
    call = Unmasked(operation)
    scope = call.scope(**incoming.who(caller, tool, operation.id), args=call.standing_in)
    try:
        verdict = rules.apply(book.document, operation.klass, scope)
    except Refusal as refusal:
        return Stop(Status.STALE, refusal.code, refusal.reason)
    if (
        verdict.outcome == "deny"
        or not quorum.cover(quorum.load(operation.demands), verdict.demands)
        or (verdict.release == "requester" and operation.release != "requester")
    ):
        return Stop(Status.STALE, Code.RULES_CHANGED, "The rules now ask for more than they did.")
    return None


def _approval_lapsed(operation: Operation) -> Stop | None:
    operation = operation.plan or operation
    if operation.status == Status.PENDING or not operation.demands:
        return None
    if not voters.approved(operation):
        return Stop(Status.REVOKED, Code.APPROVAL_REVOKED, "Its approval no longer counts.")
    if operation.status != Status.APPROVED and not handles.was_redeemed(operation):
        return Stop(Status.STALE, Code.DIGEST_CHANGED, "Its handle was not made for this call.")
    return None


def _end_outdated_standing(book: Rulebook) -> None:
    """It stays ended, even if the tool, the contract or the access comes back."""
    for standing in standing_status.live(book.workspace):
        origin = standing.origin
        if (
            _tool_changed(origin, book)
            or _account_changed(origin, book, sent=False)
            or not callers.pair_is_live(book.workspace, origin.operator_id, origin.agent)
            or (standing.status == "active" and not voters.endorsed(standing))
        ):
            standing_status.change(standing, "ended", actor="system")
