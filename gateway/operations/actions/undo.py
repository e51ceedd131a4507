"""Undo files the inverse call, as a new operation of whoever asks, through the same gate."""

from approvals import states
from approvals.models import Operation
from approvals.types import Json
from gateway.catalog import rulebook
from gateway.catalog.tools import Tool
from gateway.config.expressions import ExpressionError
from gateway.connectors import masking, runtime
from gateway.identity.callers import Caller
from gateway.operations.call import inverses
from gateway.operations.call.incoming import Call
from gateway.operations.call.stored import Frozen, Unmasked
from gateway.operations.checks import disclosure, visibility
from gateway.operations.intake import gate
from gateway.operations.intake.repeats import Filed
from gateway.operations.records import recording
from gateway.operations.upstream import observing
from gateway.policy.refusals import Code, Refusal

from . import plan_undo

_REPLACED_SINCE = "This would put back a secret that has been replaced or deleted since."


def inverse(operation: Operation) -> tuple[str, Json] | None:
    """The tool and arguments that would undo it, from the state captured before it ran.

    That is the true state: the arguments may hold secrets, and are not for showing.
    """
    if operation.status not in states.RAN or operation.payload.request is None:
        return None
    return inverses.of(Unmasked(operation))


def _restores_a_former_secret(operation: Operation) -> bool:
    """One that the workspace no longer has could not be masked on the undo's page."""
    served = rulebook.current(operation.workspace).targets[operation.target]
    hide = masking.of(served.endpoint).value
    true, shown = (inverses.of(view(operation)) for view in (Unmasked, Frozen))
    return bool(hide(true and true[1]) != hide(shown and shown[1]))


def may_undo(caller: Caller, operation: Operation) -> bool:
    """The inverse is built from the captured state, which its new requester will see."""
    if operation.is_plan:
        return caller.in_browser and bool(_undoable_steps(caller, operation))
    book = rulebook.current(caller.workspace)
    return (
        caller.in_browser
        and (operation.plan is None or operation.plan.status in states.ENDED)
        and inverse(operation) is not None
        and disclosure.may_read_state(caller, book, Frozen(operation))
    )


def _undoable_steps(caller: Caller, plan: Operation) -> list[Operation]:
    if plan.status not in states.RAN or plan.payload.request is None:
        return []
    return [step for step in plan_undo.still_in_effect(plan) if may_undo(caller, step)]


def _undo_plan(caller: Caller, plan_id: str) -> Operation:
    with recording.acting(caller, "undo", plan_id) as caller:
        plan = visibility.find(caller, plan_id)
        if not (chosen := _undoable_steps(caller, plan)):
            raise Refusal(Code.CLOSED, "No step of this plan is left that you could undo.")
        if any(map(_restores_a_former_secret, chosen)):
            raise Refusal(Code.CLOSED, _REPLACED_SINCE)
    return plan_undo.file(caller, plan, chosen)


def undo(caller: Caller, operation_id: str) -> Operation:
    if Operation.objects.filter(pk=operation_id, target="").exists():
        return _undo_plan(caller, operation_id)
    with recording.acting(caller, "undo", operation_id) as caller:
        operation = visibility.find(caller, operation_id)
        if (call := inverse(operation)) is None:
            raise Refusal(Code.CLOSED, "This operation cannot be undone.")
        if not may_undo(caller, operation):
            raise Refusal(
                Code.FORBIDDEN, "An undo is your own request, and you are not granted it."
            )
        if _restores_a_former_secret(operation):
            raise Refusal(Code.CLOSED, _REPLACED_SINCE)

    def same_target(inverse_call: Call) -> Tool | None:
        return inverse_call.book.tool(operation.target, inverse_call.name)

    # The first release kept only the masked state, which the gate will not write back.
    true = Unmasked(operation).is_known("arguments")
    filed = runtime.run(
        gate.call(caller, *call, lookup=same_target, undo_of=operation, restoring=true)
    )
    if not isinstance(filed, Filed):
        raise Refusal(Code.POLICY_ERROR, "The contract's `undo` names a tool that only reads.")
    return filed.operation


def changed_since(operation: Operation) -> bool | None:
    """Whether the resource is no longer as this operation left it; None if we cannot tell."""
    if operation.is_plan:
        return _any_changed_since(operation)
    if operation.payload.prepared_sealed:
        return False  # The undo's own rehearsal refuses it if so, and nobody may overrule that.
    if operation.payload.request is None or operation.payload.observed is None:
        return None
    frozen, book = Unmasked(operation), rulebook.current(operation.workspace)
    how = frozen.contract.confirm or frozen.contract.observe
    if how is None:
        return None
    try:
        now = runtime.run(
            observing.read_promptly(
                book, operation.target, how, frozen.scope(), requester=frozen.requester
            )
        )
    except (observing.Unreadable, ExpressionError):
        return None
    return observing.has_moved(frozen, "observed", now)


def _any_changed_since(plan: Operation) -> bool | None:
    """A step that a later one followed on the same read is not expected to be as it was left."""
    steps = plan_undo.still_in_effect(plan)
    overtaken = {Frozen(step).step["same_read"] for step in steps}
    last = [s for s in steps if inverse(s) and Frozen(s).step["id"] not in overtaken]
    found = set(map(changed_since, last))
    return True if True in found else None if None in found else False
