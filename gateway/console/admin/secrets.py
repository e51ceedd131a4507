"""Secrets can be set, replaced and deleted. No page reads one."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters

from gateway.catalog import rulebook
from gateway.identity.callers import Caller
from gateway.operations.control import administration
from gateway.operations.setup import config_warnings, secrets
from gateway.vault.models import Secret

from . import forms, pages
from .pages import CHANGE, FORM, page, show


@sensitive_post_parameters("value")
@page(FORM)
def index(request: HttpRequest, caller: Caller) -> HttpResponse:
    form = forms.NewSecret(pages.posted(request), initial={"name": request.GET.get("name")})
    if form.is_valid() and not form.cleaned_data["value"].strip():
        form.add_error("value", _("This is blank, and whatever uses it would fail."))
    if form.is_valid():
        with pages.mistakes_on(form):
            with administration.as_a("admin", caller, "secret.set"):
                secrets.store(caller.workspace, **form.cleaned_data, actor=caller.user_id)
            name = form.cleaned_data["name"]
            messages.success(request, _("The secret %(name)s is set.") % {"name": name})
            if warning := secrets.warning(form.cleaned_data["value"]):
                messages.warning(request, warning)
            return redirect("secrets")
    stored = list(Secret.objects.filter(workspace=caller.workspace))
    set_at = {secret.name: secret.updated_at for secret in stored}
    blank = {secret.name for secret in stored if secret.is_blank}
    uses: dict[str, list[str]] = {}
    for path, name in config_warnings.secret_references(
        rulebook.current(caller.workspace).document
    ):
        uses.setdefault(name, []).append(".".join(map(str, path)))
    rows = [(name, set_at.get(name), uses.get(name, [])) for name in sorted({*set_at, *uses})]
    return show(request, caller, "secrets", form=form, rows=rows, blank=blank)


@page(CHANGE)
def delete(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    get_object_or_404(Secret.objects.only("name"), workspace=caller.workspace, name=name)
    with pages.mistakes_as_messages(request):
        with administration.as_a("admin", caller, "secret.deleted"):
            secrets.delete(caller.workspace, name, actor=caller.user_id)
        messages.success(request, _("The secret %(name)s is deleted.") % {"name": name})
    return redirect("secrets")
