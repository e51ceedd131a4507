"""People, their roles and groups, and the links that let them in."""

from allauth.mfa.models import Authenticator
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from gateway.identity.callers import Caller
from gateway.identity.errors import Mistake
from gateway.identity.models import Membership
from gateway.oauth import company_accounts, invitations, recovery, sessions
from gateway.operations.control import administration

from . import forms, pages
from .pages import CHANGE, FORM, READ, page, show


@page(READ)
def index(request: HttpRequest, caller: Caller) -> HttpResponse:
    people = pages.everyone(caller)
    factors = Authenticator.objects.filter(user__in=people.values("user"))
    protected = set(factors.exclude(type="recovery_codes").values_list("user", flat=True))
    pending = invitations.pending(caller.workspace)
    return show(request, caller, "people", people=people, protected=protected, invitations=pending)


@page(FORM)
def person(request: HttpRequest, caller: Caller, user_id: str) -> HttpResponse:
    member = get_object_or_404(pages.everyone(caller), user=user_id)
    now = {"roles": member.roles, "groups": " ".join(member.groups)}
    form = forms.Access(pages.posted(request), initial=now)
    if form.is_valid():
        gains = any({*form.cleaned_data[key]} - {*getattr(member, key)} for key in now)
        if gains and not _recent(caller):
            messages.info(request, _("Nothing was changed yet. Confirm it is you, and save again."))
            return redirect(sessions.step_up_url(request, request.path))
        with pages.mistakes_on(form):
            stopped = len(administration.set_access(caller, member, **form.cleaned_data))
            messages.success(request, _("Saved. It holds from the next call."))
            if stopped:
                one = "%(n)s waiting operation could no longer run, and was stopped."
                many = "%(n)s waiting operations could no longer run, and were stopped."
                messages.warning(request, ngettext(one, many, stopped) % {"n": stopped})
            stepped_down = user_id == caller.user_id and "admin" not in form.cleaned_data["roles"]
            return redirect("/" if stepped_down else "people")
    return show(
        request,
        caller,
        "person",
        member=member,
        form=form,
        tokens=pages.live_tokens(caller).filter(membership=member),
        linked=company_accounts.is_linked(member.user),
        no_recovery=_why_no_recovery(caller, member),
    )


@page(CHANGE)
def recover(request: HttpRequest, caller: Caller, user_id: str) -> HttpResponse:
    member = get_object_or_404(pages.everyone(caller), user=user_id)
    back = redirect("person", user_id)
    # Whoever holds the link can become that person.
    if not _recent(caller):
        return redirect(sessions.step_up_url(request, back.url))
    with pages.mistakes_as_messages(request):
        with administration.as_a("admin", caller, "password.reset"):
            if reason := _why_no_recovery(caller, member):
                raise Mistake(reason)
            link = recovery.password_link(member.user, actor=caller.user_id)
        return show(request, caller, "recovery", member=member, link=link)
    return back


@page(FORM)
def invite(request: HttpRequest, caller: Caller) -> HttpResponse:
    # A new approver has no second factor, so a link would be a way round the admin's own.
    if not _recent(caller):
        return redirect(sessions.step_up_url(request, request.path))
    form, link = forms.Access(pages.posted(request)), ""
    if form.is_valid():
        with pages.mistakes_on(form):
            link = invitations.create(caller.workspace, **form.cleaned_data, by=caller)
    return show(request, caller, "invite", form=form, link=link)


@page(CHANGE)
def withdraw(request: HttpRequest, caller: Caller, invitation_id: str) -> HttpResponse:
    get_object_or_404(invitations.pending(caller.workspace), id=invitation_id)
    with pages.mistakes_as_messages(request):
        invitations.withdraw(caller.workspace, invitation_id, caller)
        messages.success(request, _("The invitation is withdrawn."))
    return redirect("people")


def _recent(caller: Caller) -> bool:
    return bool(caller.authentication and caller.authentication.recent)


def _why_no_recovery(caller: Caller, member: Membership) -> str:
    if member.user_id == caller.user_id:
        return _("Change your own password under Security.")
    if company_accounts.is_linked(member.user):
        return _("They use single sign-on, and have no password here.")
    # A revoked membership counts: it can be restored.
    if Membership.objects.filter(user=member.user_id).exclude(pk=member.pk).exists():
        return _(
            "This account is also in another workspace, so only `counterseal recover password` "
            "on the host can reset its password."
        )
    return ""
