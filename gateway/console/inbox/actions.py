"""The review page's buttons. Each hands over to a service, which checks and records."""

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from approvals import undos
from approvals.states import Status
from gateway.console import workspaces
from gateway.console.access import member
from gateway.identity.callers import Caller
from gateway.operations.actions import decisions, recheck, release, settle, undo
from gateway.operations.checks import visibility
from gateway.operations.reports import review
from gateway.policy.refusals import Code, Refusal

from . import guards, page
from .guards import action, typed


@action
def decide(request: HttpRequest, caller: Caller, operation_id: str) -> HttpResponse:
    decision, digest, comment = (typed(request, key) for key in ("decision", "digest", "comment"))
    try:
        decisions.decide(caller, operation_id, decision, digest, comment, typed(request, "step"))
    except Refusal as refusal:
        if refusal.code == Code.NOT_FOUND or guards.needs_step_up(refusal):
            raise
        if decisions.was_made(caller, operation_id, decision, digest):
            messages.info(request, _("You made this decision before, and it is on record."))
            return redirect(guards.url(operation_id))
        messages.error(request, _("Nothing was recorded. %(why)s") % {"why": refusal.reason})
        status = 400 if refusal.code == Code.INVALID_ARGUMENTS else 403
        status = 409 if refusal.code in decisions.CONFLICTS else status
        return page.show(request, caller, operation_id, status=status, comment=comment)
    return redirect(guards.url(operation_id))


@action
def run(request: HttpRequest, caller: Caller, operation_id: str) -> HttpResponse:
    return redirect(release.run(caller, operation_id))


@action
def cancel(request: HttpRequest, caller: Caller, operation_id: str) -> HttpResponse:
    return redirect(release.cancel(caller, operation_id))


@action
def record_outcome(request: HttpRequest, caller: Caller, operation_id: str) -> HttpResponse:
    ran = {"yes": True, "no": False}.get(typed(request, "ran"))
    if ran is None:
        raise Refusal(Code.INVALID_ARGUMENTS, _("Say whether it ran."))
    settled = settle.settle(caller, operation_id, ran=ran, note=typed(request, "note"))
    return redirect(settled.plan or settled)


@action
def check_again(request: HttpRequest, caller: Caller, operation_id: str) -> HttpResponse:
    operation = visibility.find(caller, operation_id)
    if operation.status == Status.VERIFIED:  # in another tab, or by a second press
        return redirect(operation)
    operation = recheck.recheck(caller, operation_id)
    if operation.status != Status.VERIFIED:
        messages.info(request, _("The target was read again just now. It does not confirm this."))
    return redirect(operation)


@action
def file_undo(request: HttpRequest, caller: Caller, operation_id: str) -> HttpResponse:
    operation = visibility.find(caller, operation_id)
    if earlier := undos.done_or_under_way(operation):
        messages.info(request, _("An undo was filed already, so no second one was made."))
        return redirect(earlier if visibility.with_steps(caller).contains(earlier) else operation)
    if not request.POST.get("anyway") and undo.may_undo(caller, operation):
        changed = undo.changed_since(operation)
        if changed is not False:
            summary = review.summary(caller, operation)
            warning = {"operation": operation, "summary": summary, "changed": changed}
            return render(request, "inbox/undo.html", warning)
    return redirect(undo.undo(caller, operation_id))


@action
def reveal(request: HttpRequest, caller: Caller, operation_id: str) -> HttpResponse:
    review.reveal(caller, operation_id)
    return page.show(request, caller, operation_id, revealed=True)


@require_POST
@member()
def switch_workspace(request: HttpRequest, caller: Caller) -> HttpResponse:
    chosen = typed(request, "workspace")
    if all(row.workspace_id != chosen for row in workspaces.memberships(request)):
        raise PermissionDenied(_("You have no role in that workspace."))
    workspaces.enter(request, chosen)
    return redirect("/")
