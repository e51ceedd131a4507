"""The review page, and the parts of it that follow the operation."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import urlencode
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRedirect

from approvals import states
from approvals.models import Operation
from approvals.plans import name as name_of_a_step
from approvals.states import Status
from gateway.identity.callers import Caller
from gateway.operations.actions import decisions, settle
from gateway.operations.checks import visibility
from gateway.operations.reports import envelope, obstacles, plans, review, review_context
from gateway.operations.reports.review import Review

from . import cards, plan_steps, queues, row_grids, sections
from .guards import operation_view


@require_safe
@operation_view
def review_page(request: HttpRequest, caller: Caller, operation_id: str) -> HttpResponse:
    return show(request, caller, operation_id)


def show(
    request: HttpRequest,
    caller: Caller,
    operation_id: str,
    *,
    revealed: bool = False,
    status: int = 200,
    comment: str = "",
) -> HttpResponse:
    """`revealed` is for a caller whom `review.reveal` has just admitted."""
    operation = visibility.find(caller, operation_id)
    seen = review.of(caller, operation, revealed=revealed)
    around = review_context.of(caller, operation)
    page = {
        **_moving_parts(caller, operation, seen, revealed=revealed),
        **{
            name: sections.of_review(name, operation, seen, revealed=revealed).first()
            for name in ("change", "objects", "pinned", "before", "expected", "arguments")
        },
        "tables": row_grids.of_review(operation, seen.effect),
        "committed": seen.effect and seen.effect["source"] == "commit",
        "around": around,
        "recent": cards.of(caller, around.recent),
        "revealed": revealed,
        "comment": comment,
        "longest_comment": decisions.MAX_COMMENT,
    }
    if operation.is_plan:
        page |= plan_steps.whole(caller, operation, plans.steps(caller, operation))
    return render(request, "inbox/review.html", page, status=status)


@require_safe
@operation_view
def live(request: HttpRequest, caller: Caller, operation_id: str) -> HttpResponse:
    """It never sends a digest or what a digest covers: those come only with a whole page."""
    operation = visibility.find(caller, operation_id)
    if request.GET.get("shown") != _shown(operation):
        if not request.GET.get("deciding"):
            return HttpResponseClientRedirect(operation.get_absolute_url())
        return render(request, "inbox/review/outdated.html", {"operation": operation})
    if request.GET.get("version") == _version(operation):
        return HttpResponse(status=204)
    parts = _moving_parts(caller, operation, review.of(caller, operation))
    if operation.is_plan:
        parts |= plan_steps.moving(caller, plans.steps(caller, operation))
    return render(request, "inbox/review/live.html", parts)


def _moving_parts(
    caller: Caller, operation: Operation, seen: Review, *, revealed: bool = False
) -> dict[str, Any]:
    can, told = review.actions(caller, operation), envelope.alone(caller, operation)
    deciding = can.decide and not can.voted
    position = {"shown": _shown(operation), "version": _version(operation)}
    return {
        "operation": operation,
        "status": operation.shown_status,
        "review": seen,
        "can": can,
        "deciding": deciding,
        "waiting": operation.status in (Status.PENDING, Status.APPROVED),
        # The form names the step, or a second answer would be recorded for the next one.
        "in_doubt": (in_doubt := settle.in_doubt(operation)),
        "in_doubt_name": in_doubt.plan_id and name_of_a_step(in_doubt),
        "listening": settle.seconds_of_listening(operation) > 0,
        "open": operation.status in states.OPEN,
        "ran": operation.status in states.RAN,
        "not_run": operation.status in states.NOT_RUN,
        **{
            name: sections.of_envelope(name, operation, told).first()
            for name in ("reason", "reply")
        },
        **{
            name: sections.of_review(name, operation, seen, revealed=revealed).first()
            for name in ("discrepancy", "observed", "progress")
        },
        "may_reconnect": _may_reconnect(caller, operation, seen),
        "behind": _behind_another(operation),
        "undos": _undos(caller, operation),
        "others": queues.count(queues.for_me(caller).exclude(pk=operation.pk)),
        "audits": bool(caller.roles & visibility.SEE_ALL),
        "follow": None
        if operation.status in states.ENDED
        else urlencode({**position, "deciding": "yes" if can.decide else ""}),
    }


def _undos(caller: Caller, operation: Operation) -> list[tuple[Operation, bool]]:
    """The latest, each with whether this reader may open it. All may know that there is one."""
    latest = list(operation.undos.select_related("operator").order_by("-created_at")[:5])
    opens = visibility.visible(caller).filter(pk__in=[undo.pk for undo in latest])
    return [(undo, opens.contains(undo)) for undo in latest]


def _may_reconnect(caller: Caller, operation: Operation, seen: Review) -> bool:
    if seen.account and seen.account["shared"]:
        return "admin" in caller.roles
    return caller.user_id == operation.operator_id


def _behind_another(operation: Operation) -> bool:
    return operation.status == Status.QUEUED and operation.due_at is None


def _shown(operation: Operation) -> str:
    # A page that was opened before that lacks the warning.
    reused = review_context.tokens_reused([operation]).get(operation.token_id)
    return f"{operation.digest}.{operation.preview}{'.reused' if reused else ''}"


def _version(operation: Operation) -> str:
    # Lease renewals and fruitless reads touch the row too, and change nothing on the page.
    votes = operation.decisions.filter(voided_at=None).count()
    listening = settle.seconds_of_listening(operation) > 0
    held_up = "-".join(obstacles.of(operation))
    steps = plan_steps.version(operation) if operation.is_plan else ""
    return (
        f"{operation.status}.{operation.code}.{votes}.{operation.audience}.{listening:d}"
        f".{held_up}.{_behind_another(operation):d}{steps}"
    )
