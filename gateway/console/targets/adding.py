"""Adding a target by its address, and saying who may use it."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from gateway.catalog import rulebook
from gateway.console.admin import grants
from gateway.console.admin import pages as admin
from gateway.console.connections import flow
from gateway.identity.callers import Caller
from gateway.identity.errors import Mistake
from gateway.operations.setup import new_target, secrets

from . import databases
from .database_form import KIND
from .pages import Page, about, refuse, target_page, version_shown
from .settings_form import TargetForm


@flow.leads_to_a_provider
@admin.page(admin.FORM)
def add(request: HttpRequest, caller: Caller) -> HttpResponse:
    if request.POST.get("kind", request.GET.get("kind")) == KIND:
        return databases.add(request, caller)
    form, unusable = TargetForm(admin.posted(request)), False
    if form.is_valid():
        name, token = form.cleaned_data["name"], form.cleaned_data["token"]
        secret = new_target.free_secret_name(caller.workspace, name)
        try:
            new_target.add(
                caller,
                name,
                form.settings(secret),
                {secret: token} if token else {},
                based_on=version_shown(request),
                anyway="anyway" in request.POST,
            )
        except Mistake as error:
            refuse(form, error)
            unusable = isinstance(error, new_target.Unusable)
        else:
            if token and (warning := secrets.warning(token)):
                messages.warning(request, warning)
            if rulebook.current(caller.workspace).targets[name].endpoint.oauth:
                return flow.leave(request, caller, name)
            picks = form.cleaned_data["kind"] == "http"
            return redirect("targets:operations" if picks else "targets:review", name)
    context = {"form": form, "unusable": unusable, **about(rulebook.current(caller.workspace))}
    return render(request, "targets/add.html", context, status=400 if form.errors else 200)


@require_POST
@target_page
def grant(page: Page) -> HttpResponse:
    """The short form on the target's page. A warning or a mistake is shown on the whole one."""
    posted = page.request.POST.copy()
    posted.setdefault("target", page.name)
    posted.setdefault("based_on", posted.get("version", ""))
    page.request.POST = posted  # type: ignore[assignment]
    back = reverse("targets:target", args=[page.name])
    return grants.add_and_return(page.request, page.caller, back)
