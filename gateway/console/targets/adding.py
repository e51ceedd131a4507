"""Adding a target by its address, and saying who may use it."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from gateway.catalog import rulebook
from gateway.console.admin import pages as admin
from gateway.identity.callers import Caller
from gateway.identity.errors import Mistake
from gateway.operations.setup import new_target, secrets, yaml_edits

from .forms import GrantForm
from .pages import Page, about, refuse, target_page, version_shown
from .settings_form import TargetForm


@admin.page(admin.FORM)
def add(request: HttpRequest, caller: Caller) -> HttpResponse:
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
            refuse(form, error, name)
            unusable = isinstance(error, new_target.Unusable)
        else:
            if token and (warning := secrets.warning(token)):
                messages.warning(request, warning)
            picks = form.cleaned_data["kind"] == "http"
            return redirect("targets:operations" if picks else "targets:review", name)
    context = {"form": form, "unusable": unusable, **about(rulebook.current(caller.workspace))}
    return render(request, "targets/add.html", context, status=400 if form.errors else 200)


@require_POST
@target_page
def grant(page: Page) -> HttpResponse:
    form = GrantForm(page.request.POST, workspace=page.book.workspace)
    if not form.is_valid():
        raise Mistake(_("A grant needs someone to hold it, a class and a resource."))
    given = form.cleaned_data
    resources = [line.strip() for line in given["resources"].splitlines() if line.strip()]
    added = {"to": given["to"], "target": page.name, "classes": given["classes"]}
    page.amend({("grants", yaml_edits.APPEND): {**added, "resources": resources}})
    return page.go()
