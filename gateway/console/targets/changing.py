"""Changing how a target is reached, and removing it."""

from functools import partial

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from gateway.config.secret_use import secret_references
from gateway.console.admin.pages import posted
from gateway.identity.errors import Mistake
from gateway.operations.setup import consequences, new_target, secrets, target_removal, yaml_edits

from . import databases
from .pages import Page, refuse, target_page, version_shown
from .settings_form import ChangeForm


@require_http_methods(["GET", "HEAD", "POST"])
@target_page
def change(page: Page) -> HttpResponse:
    # Not as an error on the form, which would then carry its old values into the new version.
    if page.request.method == "POST" and version_shown(page.request) != page.book.version:
        raise Mistake(_("Someone else changed the configuration meanwhile. Nothing was saved."))
    if page.settings.dsn:
        return databases.change(page)
    form = ChangeForm(posted(page.request), name=page.name, target=page.settings)
    unusable = False
    if form.is_valid():
        try:
            return _save(page, form)
        except Mistake as error:
            refuse(form, error)
            unusable = isinstance(error, new_target.Unusable)
    return page.show("change", 400 if form.errors else 200, form=form, unusable=unusable)


@require_http_methods(["GET", "HEAD", "POST"])
@target_page
def remove(page: Page) -> HttpResponse:
    """Opened, it says what would stop."""
    changes = target_removal.changes(page.book.document, page.name)
    removal = partial(yaml_edits.apply, page.caller, changes)
    if page.request.method == "POST":
        saved = {"name": page.name, "n": removal(based_on=version_shown(page.request))}
        messages.success(page.request, _("%(name)s is removed, in policy version %(n)d.") % saved)
        return redirect("targets:list")
    return page.show(
        "remove",
        consequences=consequences.preview(
            page.caller, partial(removal, based_on=page.book.version)
        ),
        grants=page.grants,
        secrets=sorted({name for _path, name in secret_references(page.settings)}),
    )


def _save(page: Page, form: ChangeForm) -> HttpResponse:
    workspace, token = page.book.workspace, form.cleaned_data.get("token")
    secret = form.stored_secret
    if secret is None or new_target.is_shared(workspace, secret):
        secret = new_target.free_secret_name(workspace, page.name)
    changes = form.changes(page.name, secret)
    if not (changes or token):
        messages.info(page.request, _("Nothing was changed."))
        return page.go()
    tried = new_target.try_out(page.caller, page.name, changes, {secret: token} if token else {})
    if tried.problem and "anyway" not in page.request.POST:
        raise new_target.Unusable(_("Nothing was saved. %(why)s") % {"why": tried.problem})
    page.make(partial(new_target.save, page.caller, tried))
    if token and (warning := secrets.warning(token)):
        messages.warning(page.request, warning)
    return page.go_on_after_saving()
