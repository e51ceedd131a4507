"""Edit, and approve if the editor's vote still counts."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from approvals.models import Operation
from approvals.states import Status
from gateway.identity.callers import Caller
from gateway.operations.actions import edits
from gateway.operations.call.stored import Frozen
from gateway.operations.checks import visibility, voters
from gateway.operations.reports import review
from gateway.policy.refusals import Code, Refusal

from .edit_form import EditForm
from .guards import operation_view, typed


@operation_view
def edit(request: HttpRequest, caller: Caller, operation_id: str) -> HttpResponse:
    operation = visibility.find(caller, operation_id)
    if operation.is_plan or not review.actions(caller, operation).decide:
        raise Refusal(Code.FORBIDDEN, _("Only its approvers can edit a request, while it waits."))
    posted = request.method == "POST"
    reviewed = typed(request, "digest") if posted else request.GET.get("digest", operation.digest)
    if reviewed != operation.digest:
        # The person read another revision, and the form's fields are numbered by revision.
        raise voters.wrong_digest()
    seen, frozen = review.of(caller, operation), Frozen(operation)
    kept = [argument.name for argument in seen.arguments if argument.sensitive]
    form = EditForm(
        request.POST if posted else None,
        {name: value for name, value in frozen.request["asked"].items() if name not in kept},
        editable=list(frozen.contract.editable),
        guarded=operation.klass in ("operate", "destructive"),
    )
    if form.is_valid():
        approve = typed(request, "then") == "approve"
        save = edits.edit_and_approve if approve else edits.edit
        remove = form.cleaned_data["remove"]
        try:
            edited = save(caller, operation_id, operation.digest, form.changes(), remove=remove)
        except Refusal as refusal:
            form.add_error(None, refusal.reason)
        else:
            messages.info(request, _what_now(caller, edited))
            # The edit may have brought it under a rule that asks another group.
            return redirect(edited if visibility.visible(caller).contains(edited) else "/")
    page = {"operation": operation, "review": seen, "form": form, "kept": kept}
    return render(request, "inbox/edit.html", page, status=400 if posted else 200)


def _what_now(caller: Caller, operation: Operation) -> str:
    can = review.actions(caller, operation)
    if can.voted:
        return _("Your edit and your approval are recorded.")
    if operation.status != Status.PENDING:
        return _("Your edit is saved.")
    if can.decide:
        return _("Your edit is saved, and is not approved yet. Check the new preview, then decide.")
    return _("Your edit is saved. Someone else must approve it.")
