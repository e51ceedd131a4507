"""One person's roles, groups and e-mail address."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from gateway.identity.callers import Caller
from gateway.identity.models import Membership
from gateway.oauth import company_accounts, mail_address, sessions
from gateway.operations.control import access_changes, administration

from . import forms, pages
from .pages import FORM, page, show


@page(FORM)
def person(request: HttpRequest, caller: Caller, user_id: str) -> HttpResponse:
    member = get_object_or_404(pages.everyone(caller), user=user_id)
    form = _form(caller, member, request)
    if form.is_valid():
        if _needs_proof(form, member) and not pages.signed_in_lately(caller):
            messages.info(request, _("Nothing was changed yet. Confirm it is you, and save again."))
            return redirect(sessions.step_up_url(request, request.path))
        with pages.mistakes_on(form):
            return _save(request, caller, member, form)
    return _show(request, caller, member, form)


def why_no_recovery(caller: Caller, member: Membership) -> str:
    if member.user_id == caller.user_id:
        return _("Change your own password under Security.")
    if company_accounts.is_linked(member.user):
        return _("They use single sign-on, and have no password here.")
    if _is_elsewhere_too(member):
        return _(
            "This account is also in another workspace, so only `counterseal recover password` "
            "on the host can reset its password."
        )
    return ""


def _form(caller: Caller, member: Membership, request: HttpRequest | None = None) -> forms.Person:
    data = pages.posted(request) if request else None
    form = forms.Person(data, member)
    if data is not None and "email" not in data:
        form.fields["email"].disabled = True  # which keeps its value
    # Their mail from other workspaces would go to the new address too.
    if member.user_id != caller.user_id and _is_elsewhere_too(member):
        form.fields["email"].disabled = True
        form.fields["email"].help_text = _(
            "This account is also in another workspace. Its owner sets the address under Security."
        )
    return form


def _needs_proof(form: forms.Person, member: Membership) -> bool:
    gains = any({*names} - {*getattr(member, key)} for key, names in form.access.items())
    return gains or form.cleaned_data["email"] != member.user.email


def _save(
    request: HttpRequest, caller: Caller, member: Membership, form: forms.Person
) -> HttpResponse:
    with administration.as_a("admin", caller, "person.changed"):
        member = pages.everyone(caller).get(pk=member.pk)
        # A program that posts the fields alone has seen no page, and is asked nothing.
        if seen := form.cleaned_data["based_on"]:
            if seen != forms.Person.version(member):
                return _conflict(request, caller, member, form)
            harm = access_changes.preview(caller, member, **form.access)
            if not harm.ids <= set(request.POST.get("accepted", "").split()):
                return show(request, caller, "person_harm", member=member, form=form, harm=harm)
        stopped = len(administration.set_access(caller, member, **form.access))
    if "email" in form.changed_data:
        mail_address.change(member.user, form.cleaned_data["email"], actor=caller.user_id)
    messages.success(request, _("Saved. It holds from the next call."))
    if stopped:
        one = "%(n)s waiting operation could no longer run, and was stopped."
        many = "%(n)s waiting operations could no longer run, and were stopped."
        messages.warning(request, ngettext(one, many, stopped) % {"n": stopped})
    stepped_down = member.user_id == caller.user_id and "admin" not in form.access["roles"]
    return redirect("/" if stepped_down else "people")


def _conflict(
    request: HttpRequest, caller: Caller, member: Membership, sent: forms.Person
) -> HttpResponse:
    return _show(request, caller, member, _form(caller, member), status=409, sent=sent.cleaned_data)


def _show(
    request: HttpRequest,
    caller: Caller,
    member: Membership,
    form: forms.Person,
    status: int = 200,
    sent: object = None,
) -> HttpResponse:
    return show(
        request,
        caller,
        "person",
        status=status,
        member=member,
        form=form,
        sent=sent,
        tokens=pages.live_tokens(caller).filter(membership=member),
        linked=company_accounts.is_linked(member.user),
        no_recovery=why_no_recovery(caller, member),
    )


def _is_elsewhere_too(member: Membership) -> bool:
    # A revoked membership counts: it can be restored.
    return Membership.objects.filter(user=member.user_id).exclude(pk=member.pk).exists()
