"""Adding a database, and changing how it is reached."""

from functools import partial

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from gateway.catalog import locations, rulebook
from gateway.console.admin.pages import posted
from gateway.identity.callers import Caller
from gateway.identity.errors import Mistake
from gateway.operations.setup import new_target
from gateway.operations.upstream import remedies

from .database_form import KIND, DatabaseChangeForm, DatabaseForm
from .pages import Page, about, version_shown


def add(request: HttpRequest, caller: Caller) -> HttpResponse:
    form = DatabaseForm(posted(request))
    if form.is_valid():
        name, secrets = form.cleaned_data["name"], form.secret_names(caller.workspace)
        try:
            shown = version_shown(request)
            new_target.add(
                caller, name, form.settings(secrets), form.values(secrets), based_on=shown
            )
        except Mistake as error:
            _refuse(form, error, _("It was not added, because the database cannot be used."))
        else:
            return redirect("targets:review", name)
    form.ask_again()
    context = {"form": form, "kind": KIND, **about(rulebook.current(caller.workspace))}
    return render(request, "targets/add_database.html", context, status=400 if form.errors else 200)


def change(page: Page) -> HttpResponse:
    form = DatabaseChangeForm(posted(page.request), name=page.name, target=page.settings)
    unusable = False
    if form.is_valid():
        try:
            return _save(page, form)
        except Mistake as error:
            _refuse(form, error, _("Nothing was saved, because the database cannot be used."))
            unusable = isinstance(error, new_target.Unusable)
    form.ask_again()
    return page.show("change_database", 400 if form.errors else 200, form=form, unusable=unusable)


def _save(page: Page, form: DatabaseChangeForm) -> HttpResponse:
    secrets = form.secret_names(page.book.workspace)
    changes = form.changes(secrets)
    if not (changes or secrets):
        messages.info(page.request, _("Nothing was changed."))
        return page.go()
    tried = new_target.try_out(page.caller, page.name, changes, form.values(secrets))
    if tried.problem and not form.insisted:
        raise new_target.Unusable(_("Nothing was saved. %(why)s") % {"why": tried.problem}, tried)
    address = locations.named_in(tried.listing, page.settings) if tried.listing else ""
    page.make(
        partial(new_target.save, page.caller, tried),
        again=[form[key] for key in form.entered],
        moved_to=address if address != page.location.approved else "",
    )
    return page.go_on_after_saving()


def _refuse(form: DatabaseForm, error: Mistake, in_brief: str) -> None:
    faults = error.faults if isinstance(error, new_target.Failed) else {}
    form.add_error(None, in_brief if faults else remedies.for_pages(error, in_its_form=True))
    form.blame(faults)
