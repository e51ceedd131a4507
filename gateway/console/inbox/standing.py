"""Proposing, listing, endorsing and revoking standing approvals."""

from typing import Any

from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST, require_safe

from approvals.models import StandingApproval
from approvals.preview import values
from approvals.states import Status
from gateway.console.access import member
from gateway.identity.callers import Caller
from gateway.operations.actions import decisions, standing, standing_overlaps
from gateway.operations.call.masking import MASK
from gateway.operations.checks import visibility
from gateway.operations.intake import standing_cover
from gateway.operations.reports import review
from gateway.policy.refusals import Code, Refusal

from . import guards, paging
from .standing_form import StandingForm, masked_fields


@guards.operation_view
def propose(request: HttpRequest, caller: Caller, operation_id: str) -> HttpResponse:
    origin = visibility.find(caller, operation_id)
    can = review.actions(caller, origin)
    if not can.stand:
        raise Refusal(Code.FORBIDDEN, _("You cannot give this request a standing approval."))
    posted = request.method == "POST"
    form = StandingForm(request.POST if posted else None, origin)
    deciding, earlier = can.decide and not can.voted, standing_overlaps.alike(origin)
    if form.is_valid():
        digest = guards.typed(request, "digest")
        try:
            also = deciding and form.cleaned_data["approve"]
            made = standing.propose(
                caller, operation_id, digest=digest, with_the_request=also, **form.terms()
            )
        except Refusal as refusal:
            if guards.needs_step_up(refusal):
                return guards.turned_down(request, refusal, request.path)
            if refusal.code != Code.INVALID_ARGUMENTS:
                raise
            form.add_error(None, refusal.reason)
        else:
            if made in earlier:
                messages.info(
                    request, _("These terms were given before, so no second one was made.")
                )
            _announce(request, made)
            if deciding and form.cleaned_data["approve"]:
                _approve(caller, operation_id, digest)
            return redirect(f"/standing/#{made.pk}" if made in earlier else origin)
    page = {
        "operation": origin,
        "review": review.of(caller, origin),
        "form": form,
        "deciding": deciding,
        **_others(caller, [each for each in earlier if not standing_overlaps.used_up(each)]),
        # A form that comes back with errors must not pick up a digest that was never reviewed.
        "digest": guards.typed(request, "digest") or request.GET.get("digest") or origin.digest,
    }
    return render(request, "inbox/standing_form.html", page, status=400 if posted else 200)


@require_safe
@member()
def listing(request: HttpRequest, caller: Caller) -> HttpResponse:
    past = request.GET.get("show") == "past"
    found = standing.visible(caller).filter(~_current() if past else _current())
    page = paging.page(found.select_related("origin__operator"), request.GET.get("after"))
    entries = [_entry(caller, each, past=past) for each in page.rows]
    context = {"page": page, "entries": entries, "past": past, "where": caller.workspace}
    return render(request, "inbox/standing.html", context)


@require_POST
@member()
def endorse(request: HttpRequest, caller: Caller, standing_id: str) -> HttpResponse:
    try:
        _announce(request, standing.endorse(caller, standing_id))
    except Refusal as refusal:
        return guards.turned_down(request, refusal, "/standing/")
    return redirect("/standing/")


@require_POST
@member()
def revoke(request: HttpRequest, caller: Caller, standing_id: str) -> HttpResponse:
    try:
        revoked = standing.revoke(caller, standing_id)
    except Refusal as refusal:
        return guards.turned_down(request, refusal, "/standing/")
    messages.success(request, _("The standing approval is revoked in %s.") % caller.workspace)
    if others := sum(each.status == "active" for each in standing_overlaps.overlapping(revoked)):
        said = ngettext(
            "%d other standing approval still covers some of the same calls.",
            "%d other standing approvals still cover some of the same calls.",
            others,
        )
        messages.warning(request, said % others)
    return redirect("/standing/")


def await_endorsement(caller: Caller) -> int:
    proposed = standing.visible(caller).filter(_current(), status="proposed")
    return sum(standing.wants_vote(caller, each) for each in proposed[: paging.SIZE])


def _current() -> Q:
    proposed = Q(status="proposed") & ~Q(origin__status=Status.REJECTED)
    return (proposed | Q(status="active")) & Q(until__gt=timezone.now())


def _approve(caller: Caller, operation_id: str, digest: str) -> None:
    try:
        decisions.decide(caller, operation_id, "approve", digest)
    except Refusal:
        # The same form, sent from another tab at the same moment, may have cast the vote.
        if not review.actions(caller, visibility.find(caller, operation_id)).voted:
            raise


def _announce(request: HttpRequest, made: StandingApproval) -> None:
    where = made.workspace
    if standing_overlaps.used_up(made):
        said = _("The standing approval in %s has too little left to cover another call.")
        messages.warning(request, said % where)
        return
    if made.status == "active":
        messages.success(request, _("The standing approval is in force in %s.") % where)
    else:
        messages.info(
            request, _("The standing approval in %s waits for others to endorse it.") % where
        )
    if others := len(standing_overlaps.overlapping(made)):
        said = ngettext(
            "It overlaps %d other standing approval. Their limits add up.",
            "It overlaps %d other standing approvals. Their limits add up.",
            others,
        )
        messages.warning(request, said % others)


def _others(caller: Caller, found: list[StandingApproval]) -> dict[str, Any]:
    """Those that the person may open, and how many more there are."""
    shown = standing.visible(caller).filter(pk__in=[each.pk for each in found])
    others = [(each, _bounds(each)) for each in shown.order_by("created_at")]
    return {"others": others, "unseen": len(found) - len(others)}


def _entry(caller: Caller, each: StandingApproval, *, past: bool) -> dict[str, Any]:
    origin, (uses, amount) = each.origin, standing_cover.used(each)
    used_up = standing_overlaps.used_up(each)
    return {
        "standing": each,
        "origin": origin,
        "resources": (origin.payload.card or {}).get("resources", []),
        "bounds": _bounds(each),
        "used_up": used_up,
        **_others(caller, [] if past or used_up else standing_overlaps.overlapping(each)),
        "uses": uses,
        "amount": amount,
        "by": each.votes.filter(voided_at=None).values_list("approver__username", flat=True),
        "endorse": not past and standing.wants_vote(caller, each),
        "revoke": not past and standing.may_revoke(caller, each),
    }


def _bounds(each: StandingApproval) -> list[tuple[str, str]]:
    shown = masked_fields(each.origin) if each.origin.payload.request else {}
    bounds = (each.terms or {}).get("bounds", {})
    # What may vary is what an endorser must see first.
    ordered = sorted(bounds.items(), key=lambda pair: "equals" in pair[1])
    return [(name, _in_words(bound, shown.get(name, MASK))) for name, bound in ordered]


def _in_words(bound: dict[str, Any], value: Any) -> str:
    if "any" in bound:
        return _("any value")
    if value == MASK:
        return MASK
    if "min" in bound:
        return _("from %(min)s to %(max)s") % bound
    if "one_of" in bound:
        return _("one of %(values)s") % {"values": values.text(bound["one_of"])}
    return _("only %(value)s") % {"value": values.text(bound["equals"])}
