"""A plan's steps, arranged for its page."""

from collections.abc import Sequence
from typing import Any

from approvals import states
from approvals.models import Operation
from approvals.preview import parts
from approvals.states import Status
from gateway.identity.callers import Caller
from gateway.operations.reports import envelope, plans, review_context
from gateway.operations.reports.plans import Step

from . import row_grids, sections

# However many steps share the page, each shows about a screen before its link to the rest.
_LEAST_ROOM = 8_000


def whole(caller: Caller, plan: Operation, steps: Sequence[Step]) -> dict[str, Any]:
    waiting = plan.status in states.WAITING and steps
    around = review_context.of_each(caller, [each.operation for each in steps]) if waiting else ()
    contexts = {context.operation.pk: context for context in around}
    room = max(parts.ROOM // max(len(steps), 1), _LEAST_ROOM)
    return {
        "steps": [
            {
                **_standing(caller, step, room),
                **_asked(step, room),
                "around": contexts.get(step.operation.pk),
                "inverse_asked": step.inverse and _asked(step.inverse, room),
            }
            for step in steps
        ],
        "totals": plans.totals(steps),
        "undoes": (plan.payload.request or {}).get("asked", {}).get("on_failure") == "undo",
    }


def moving(caller: Caller, steps: Sequence[Step]) -> dict[str, Any]:
    """What follows the steps' statuses."""
    return {"steps": [_standing(caller, step, _LEAST_ROOM) for step in steps]}


def version(plan: Operation) -> str:
    order = list(Status)
    rows = plan.steps.order_by("position").values_list("status", flat=True)
    return "".join(chr(ord("a") + order.index(Status(status))) for status in rows)


def _asked(step: Step, room: int) -> dict[str, Any]:
    operation, seen = step.operation, step.review
    names = ("change", "objects", "pinned", "before", "arguments")
    return {
        **{name: sections.of_review(name, operation, seen).first(room) for name in names},
        "operation": operation,
        "review": seen,
        "tables": row_grids.of_review(operation, seen.effect),
    }


def _standing(caller: Caller, step: Step, room: int) -> dict[str, Any]:
    operation = step.operation
    return {
        "number": step.number,
        "operation": operation,
        "review": step.review,
        "status": operation.shown_status,
        "reason": _reason(operation),
        "reply": _refusal(caller, operation, room),
        "discrepancy": sections.of_review("discrepancy", operation, step.review).first(room),
        "inverse": step.inverse and step.inverse.operation,
        "inverse_reason": step.inverse and _reason(step.inverse.operation),
    }


def _refusal(caller: Caller, operation: Operation, room: int) -> Any:
    if operation.status != Status.FAILED:
        return None
    return sections.of_envelope("reply", operation, envelope.alone(caller, operation)).first(room)


def _reason(operation: Operation) -> str:
    """One that only went with its plan has nothing of its own to say."""
    if operation.status == Status.CANCELLED and not operation.code:
        return ""
    return str(operation.payload.readable("reason") or "")[:1000]
