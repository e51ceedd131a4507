"""Lending one's seat for a period of leave."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from gateway.console.access import member
from gateway.identity.callers import Caller
from gateway.operations.actions import delegations
from gateway.operations.reports.date_fields import DayField, end_of, start_of
from gateway.policy.refusals import Refusal

from . import guards


class DelegationForm(forms.Form):
    first = DayField(_("First day"))
    last = DayField(_("Last day"))

    def __init__(self, data: QueryDict | None, candidates: dict[str, str]) -> None:
        super().__init__(data, initial={"first": timezone.localdate()})
        choices = [("", _("Choose an approver")), *sorted(candidates.items(), key=lambda c: c[1])]
        self.fields["to"] = forms.ChoiceField(label=_("Delegate to"), choices=choices)
        self.order_fields(["to"])


@member("approver")
def delegation(request: HttpRequest, caller: Caller) -> HttpResponse:
    posted, candidates = request.method == "POST", delegations.candidates(caller)
    form = DelegationForm(request.POST if posted else None, candidates)
    if form.is_valid():
        asked, earlier = form.cleaned_data, list(delegations.current(caller))
        try:
            given = delegations.delegate(
                caller,
                asked["to"],
                starts_at=start_of(asked["first"]),
                ends_at=end_of(asked["last"]),
            )
        except Refusal as refusal:
            form.add_error(None, refusal.reason)
        else:
            said = (
                _("You had already delegated to %(name)s in %(workspace)s for those days.")
                if given in earlier
                else _("The delegation to %(name)s is recorded in %(workspace)s.")
            )
            names = {"name": candidates[asked["to"]], "workspace": caller.workspace}
            messages.success(request, said % names)
            return redirect("/delegation/")
    approvers = {caller.user_id, *candidates}
    listed = [
        {
            "delegation": each,
            "lapsed": not {each.delegator_id, each.delegate_id} <= approvers,
            "overlaps": delegations.overlapping(each).exists(),
        }
        for each in delegations.current(caller)
    ]
    page = {"form": form, "candidates": candidates, "listed": listed, "where": caller.workspace}
    return render(request, "inbox/delegation.html", page, status=400 if posted else 200)


@require_POST
@member("approver")
def end(request: HttpRequest, caller: Caller, delegation_id: int) -> HttpResponse:
    ending = delegations.current(caller).filter(pk=delegation_id).first()
    try:
        delegations.end(caller, delegation_id)
    except Refusal as refusal:
        return guards.turned_down(request, refusal, "/delegation/")
    messages.success(request, _("The delegation has ended in %s.") % caller.workspace)
    if ending and delegations.overlapping(ending).exists():
        said = _("%s still stands in on some of those days, through another delegation.")
        messages.warning(request, said % ending.delegate.username)
    return redirect("/delegation/")
