"""People, and the links that let them in."""

from allauth.mfa.models import Authenticator
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _

from gateway.identity.callers import Caller
from gateway.identity.errors import Mistake
from gateway.oauth import invitations, recovery, sessions
from gateway.operations.checks import signed_rules
from gateway.operations.control import administration

from . import forms, pages
from .pages import CHANGE, FORM, READ, page, show
from .person import why_no_recovery


@page(READ)
def index(request: HttpRequest, caller: Caller) -> HttpResponse:
    people = pages.everyone(caller)
    factors = Authenticator.objects.filter(user__in=people.values("user"))
    protected = set(factors.exclude(type="recovery_codes").values_list("user", flat=True))
    pending = invitations.pending(caller.workspace)
    return show(request, caller, "people", people=people, protected=protected, invitations=pending)


@page(CHANGE)
def recover(request: HttpRequest, caller: Caller, user_id: str) -> HttpResponse:
    member = get_object_or_404(pages.everyone(caller), user=user_id)
    back = redirect("person", user_id)
    # Whoever holds the link can become that person.
    if not pages.signed_in_lately(caller):
        return redirect(sessions.step_up_url(request, back.url))
    with pages.mistakes_as_messages(request):
        with administration.as_a("admin", caller, "password.reset"):
            if reason := why_no_recovery(caller, member):
                raise Mistake(reason)
            signed_rules.require_to_recover(caller, member)
            link = recovery.password_link(member.user, actor=caller.user_id)
        return show(request, caller, "recovery", member=member, link=link)
    return back


@page(FORM)
def invite(request: HttpRequest, caller: Caller) -> HttpResponse:
    # A new approver has no second factor, so a link would be a way round the admin's own.
    if not pages.signed_in_lately(caller):
        return redirect(sessions.step_up_url(request, request.path))
    form, link = forms.Access(pages.posted(request)), ""
    if form.is_valid():
        with pages.mistakes_on(form), administration.as_a("admin", caller, "invitation.created"):
            signed_rules.require_to_invite(caller, signed_rules.Access(**form.cleaned_data))
            link = invitations.create(caller.workspace, **form.cleaned_data, by=caller)
    return show(request, caller, "invite", form=form, link=link)


@page(CHANGE)
def withdraw(request: HttpRequest, caller: Caller, invitation_id: str) -> HttpResponse:
    get_object_or_404(invitations.pending(caller.workspace), id=invitation_id)
    with pages.mistakes_as_messages(request):
        invitations.withdraw(caller.workspace, invitation_id, caller)
        messages.success(request, _("The invitation is withdrawn."))
    return redirect("people")
