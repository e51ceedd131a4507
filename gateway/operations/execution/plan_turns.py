"""A step's turn has come. What was not known when its plan was filed passes the gate now."""

from typing import Any

from django.db import transaction
from django.utils import timezone

from approvals import quorum, states, transitions
from approvals.models import Operation, Reservation
from approvals.states import Status
from approvals.types import Json
from audit import chain
from gateway.catalog import rulebook
from gateway.catalog.rulebook import Rulebook
from gateway.config.expressions import ExpressionError, as_text
from gateway.config.fields import CLASSES
from gateway.connectors import runtime
from gateway.identity import credentials
from gateway.operations.call import defaults, inverses, references
from gateway.operations.call.incoming import Call
from gateway.operations.call.masking import MASK
from gateway.operations.call.stored import Frozen, Unmasked, as_variable
from gateway.operations.checks import disclosure, revalidation
from gateway.operations.intake import budgets, filing, freezing, gate, repeats
from gateway.operations.intake.plans import filing as plan_filing
from gateway.operations.upstream import observing
from gateway.policy.refusals import Code, Refusal

from . import backoff, leases, plan_states

_WORTH_WAITING = (Code.TARGET_UNAVAILABLE, Code.TARGET_SUSPENDED, Code.NOT_CONNECTED)


def admit(step: Operation) -> None:
    plan, book = step.plan, rulebook.current(step.workspace)
    assert plan
    with chain.writing(step.workspace):
        if revalidation.stop_if_void(step, book):
            return
    try:
        again = _as_it_will_run(step, plan, book)
        with chain.writing(step.workspace), transaction.atomic():
            if again:
                _freeze_again(step, plan, *again)
            transitions.move(step, Status.QUEUED)
    except _NoInverse:
        transitions.move(step, Status.CANCELLED, reason="As it ran, the step cannot be undone.")
    except plan_states.Moved as moved:
        found: Json = {"payload": {"observed": moved.observed}, "audit": {"verdict": "moved"}}
        transitions.move(step, Status.STALE, code=Code.STATE_CHANGED, reason=str(moved), **found)
    except observing.Unreadable as error:
        _wait(step, error, str(error))
    except Refusal as refusal:
        if refusal.code in _WORTH_WAITING:
            return _wait(step, refusal, refusal.reason)
        to = Status.STALE if refusal.code == Code.STATE_CHANGED else Status.DENIED
        transitions.move(step, to, code=refusal.code, reason=refusal.reason)


class _NoInverse(Exception):
    pass


def _wait(step: Operation, error: Exception, why: str) -> None:
    if step.expires_at <= timezone.now():
        reason = f"It could not be run in time. {why}"
        return transitions.move(step, Status.EXPIRED, code=Code.EXPIRED, reason=reason)
    wait = backoff.heeding(error, step.reads, longest=10)
    return leases.give_back(step, retry_in=wait, reason=f"Waiting for the target. {why}")


def _as_it_will_run(step: Operation, plan: Operation, book: Rulebook) -> tuple[Call, str] | None:
    """The call, and the id of an identical one whose effect is gone.

    None where it runs as it was frozen, and needs only the worker's own checks.
    """
    frozen, undoing = Unmasked(step), (step.position or 0) < 0
    seen = frozen.step
    follows = seen["follows"] and not (frozen.rehearsal and plan.demands)
    if not (undoing or frozen.references or follows or seen["unread"]):
        return None
    siblings = plan.steps.filter(status__in=states.RAN).select_related("payload")
    ran = [Unmasked(each) for each in siblings.order_by("finished_at")]
    if any(each.operation.payload.request is None for each in ran):
        raise Refusal(Code.CLOSED, "An earlier step's content has been erased.")
    requester = credentials.standing_now(step.workspace, step.operator_id, step.token_id)
    if requester is None:
        raise Refusal(Code.REVOKED, "The operator's or the agent's access has ended.")
    call = Call(requester, book, step.tool, {}, id=step.pk, undo_of=step.undo_of, step=seen)
    call.tool = book.targets[step.target].tools[step.tool]
    call.session = frozen.requester.session
    if undoing:
        undone = next(each for each in ran if each.operation.position == -(step.position or 0))
        call.undo_of = undone.operation
    if call.undo_of:
        if call.undo_of.payload.request is None:
            raise Refusal(Code.CLOSED, "The content of the step that it undoes has been erased.")
        if (inverse := inverses.of(Unmasked(call.undo_of))) is None or inverse[0] != step.tool:
            # A step that is merely left out would let its plan count as an undo.
            raise _NoInverse if undoing else Refusal(Code.CLOSED, "It can no longer be undone.")
        call.given, call.restoring = inverse[1], True
    else:
        call.given = _with_real_values(call, frozen, ran)
    overwritten = runtime.run(_through_the_gate(call, frozen, ran))
    return call, overwritten


async def _through_the_gate(call: Call, frozen: Unmasked, ran: list[Unmasked]) -> str:
    await gate.for_later(call)
    if frozen.operation.demands or call.undo_of or frozen.contract.pin:
        await filing.take_preview(call)
    if (frozen.operation.position or 0) < 0:
        await plan_states.require_as_left(call, ran)
    else:
        plan_states.require_as_shown(call, frozen, ran)
    return await repeats.overwritten(call)


def _with_real_values(call: Call, frozen: Unmasked, ran: list[Unmasked]) -> Json:
    """As the requester is shown them: a secret or a `sensitive` value is not passed on."""
    forward = [each for each in ran if (each.operation.position or 0) > 0]
    by_id = {each.step["id"]: Frozen(each.operation) for each in forward}
    real = []
    for reference in frozen.references:
        try:
            value = reference.value_in(_result(call, by_id[reference.step]))
        except (LookupError, ExpressionError):
            reason = f"The result of step {reference.step} has nothing at {reference.pointer!r}."
            raise Refusal(Code.INVALID_ARGUMENTS, f"{reference.name}: {reason}") from None
        if MASK in as_text(value):  # The mask itself would be written, and then verified.
            reason = f"That value of step {reference.step} is sensitive, and is not passed on."
            raise Refusal(Code.INVALID_ARGUMENTS, f"{reference.name}: {reason}")
        real.append((reference, value))
    request = {**frozen.request, "asked": references.filled(frozen.asked, real)}
    return defaults.without_defaults(request, {})


def _result(call: Call, step: Frozen) -> Any:
    """Where its reply was lost, or was an error, the state that settled it stands in."""
    reply = None if step.reply is None or step.reply.is_error else step.reply
    tells_state = reply is None or step.contract.also_reads
    if tells_state and not disclosure.may_read_state(call.caller, call.book, step):
        reason = (
            f"Its value would come from a state of step {step.step['id']} that you may not read."
        )
        raise Refusal(Code.FORBIDDEN, reason)
    if reply is None:
        found = step.mask().over_state(step.operation.payload.observed)
    else:
        told = as_variable(reply)
        found = told["text"] if told["json"] is None else told["json"]
    if found is None:
        raise LookupError
    return step.mask().over(found)


def _is_a_new_duplicate(step: Operation, plan: Operation, call: Call, overwritten: str) -> bool:
    """One that only the real values show, so that nobody was warned of it."""
    if call.undo_of or call.klass == "read":
        return False
    twin = repeats.twin_of_a_step(call, overwritten, deliberate=bool(plan.key), outside=plan)
    if twin is None or twin.plan_id != plan.pk:
        return bool(twin and Frozen(step).references)
    return step.duplicate_of_id != twin.pk and any(Frozen(e).references for e in (step, twin))


def _freeze_again(step: Operation, plan: Operation, call: Call, overwritten: str) -> None:
    """Raises Refusal if it now asks for more than its plan was approved with."""
    verdict = call.verdict
    assert verdict
    amount = call.amount or {"minor": None, "currency": ""}
    if CLASSES.index(call.klass) > CLASSES.index(step.klass):
        reason = f"With its real values its class is {call.klass}, and {step.klass} was shown."
        raise Refusal(Code.RULES_CHANGED, reason)
    if (amount["minor"], amount["currency"]) != (step.amount_minor, step.currency):
        raise Refusal(Code.RULES_CHANGED, "Its amount is not the one that was shown.")
    held = verdict.release == "requester" and plan.release != "requester"
    if held or not quorum.cover(quorum.load(plan.demands), verdict.demands):
        reason = "With its real values it needs more approval than its plan has."
        raise Refusal(Code.RULES_CHANGED, reason)
    if _is_a_new_duplicate(step, plan, call, overwritten):
        reason = "With its real values it is identical to another operation, open or recent."
        raise Refusal(Code.DUPLICATE, reason)
    # On a copy, so that a refusal below leaves the step as it is stored.
    row = Operation.objects.select_related("payload").get(pk=step.pk)
    if (row.status, row.lease) != (step.status, step.lease):
        raise transitions.Overtaken(step.pk)
    plan_filing.freeze_step(row, call, plan)
    row.fingerprint, row.undo_of = call.fingerprint, call.undo_of
    row.reservations.all().delete()
    Reservation.objects.bulk_create(budgets.shares(row, verdict.budgets))
    row.touches.all().delete()
    freezing.save_touches(row, call)
    row.save()
    row.payload.save()
    step.refresh_from_db()
    step.payload = row.payload
