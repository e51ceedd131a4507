"""What the pages of one target have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial, wraps
from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from gateway.catalog import locations, review, rulebook
from gateway.catalog.models import TargetState
from gateway.catalog.review import Entry, Review
from gateway.catalog.rulebook import Rulebook
from gateway.config.policy import Grant
from gateway.config.targets import Target
from gateway.console import repeats
from gateway.console.access import View
from gateway.console.admin import pages as admin
from gateway.identity.callers import Caller
from gateway.identity.errors import Mistake
from gateway.operations.checks import accounts
from gateway.operations.setup import consequences, yaml_edits
from gateway.operations.setup.consequences import Consequences
from gateway.operations.upstream import pinning, remedies
from gateway.policy.refusals import Code, Refusal

from .database_form import SECRET_FIELDS
from .health import health

# Every form carries it but the confirmation's.
PREVIEW = "preview"
_NOT_CARRIED = {PREVIEW, "token", *SECRET_FIELDS, "csrfmiddlewaretoken", "workspace", repeats.FIELD}


class Unconfirmed(Exception):
    def __init__(self, found: Consequences, details: dict[str, Any]) -> None:
        self.context = {"consequences": found, **details}


@dataclass(frozen=True)
class Page:
    request: HttpRequest
    caller: Caller
    book: Rulebook
    name: str

    @property
    def settings(self) -> Target:
        return self.book.document.targets[self.name]

    @cached_property
    def state(self) -> TargetState:
        return pinning.served(self.book.workspace, self.name).state

    @cached_property
    def tools(self) -> Review:
        """As approved; before any approval, as offered."""
        return review.of(self.book, self.name, self.state.pinned or self.state.seen)

    @cached_property
    def location(self) -> locations.Location:
        return locations.of(self.settings, self.state)

    @property
    def names_its_resources(self) -> bool:
        """The target tells what each call touches, so its tools need no contracts."""
        return any(entry.tool and entry.tool.reader for entry in self.tools.tools)

    def asked_tool(self) -> Entry:
        wanted = self.request.GET.get("tool")
        for entry in self.tools.tools:
            if entry.name == wanted:
                return entry
        raise Http404

    @property
    def grants(self) -> list[Grant]:
        return [grant for grant in self.book.document.grants if grant.target == self.name]

    def amend(self, changes: yaml_edits.Changes, step: str = "") -> None:
        """`step` says what is being done, should the admin have to confirm it."""
        self.make(partial(yaml_edits.apply, self.caller, changes), step=step)

    def make(self, change: Callable[..., int], **details: Any) -> None:
        """`change` takes `based_on`. If it would stop anything, the admin is shown that instead."""
        shown = version_shown(self.request)
        change = partial(change, based_on=shown)
        if PREVIEW in self.request.POST and (found := consequences.preview(self.caller, change)):
            raise Unconfirmed(found, details)
        version = change()
        saved = _("Saved.") if version == shown else _("Saved as policy version %(n)d.")
        messages.success(self.request, saved % {"n": version})

    def show(self, template: str, status: int = 200, **context: Any) -> HttpResponse:
        endpoint = self.book.targets[self.name].endpoint
        shared = {"target": self, "health": health(self.state, endpoint), **about(self.book)}
        return render(self.request, f"targets/{template}.html", shared | context, status=status)

    def go(self, view: str = "target") -> HttpResponse:
        return redirect(f"targets:{view}", self.name)

    def go_on_after_saving(self) -> HttpResponse:
        served = pinning.served(self.book.workspace, self.name)
        state, endpoint = served.state, served.endpoint
        if (
            endpoint.oauth
            and not state.seen
            and not accounts.serving(endpoint, self.caller.user_id)
        ):
            return redirect("connections:connection", self.name)
        return self.go("review" if state.suspended_at or not state.pinned_hash else "target")


def target_page(view: Callable[[Page], HttpResponseBase]) -> View:
    """For admins. A mistake that the view leaves unhandled is shown on the target's page."""

    @admin.page(admin.FORM)
    @wraps(view)
    def opened(request: HttpRequest, caller: Caller, /, name: str) -> HttpResponseBase:
        book = rulebook.current(caller.workspace)
        if name not in book.targets:
            raise Http404
        page = Page(request, caller, book, name)
        try:
            return view(page)
        except Unconfirmed as asked:
            carried = [each for each in request.POST.lists() if each[0] not in _NOT_CARRIED]
            return page.show("confirm", carried=carried, **asked.context)
        except Mistake as error:
            messages.error(request, remedies.for_pages(error))
            return page.go()

    return opened


def about(book: Rulebook) -> dict[str, Any]:
    return {
        "version": book.version,
        "locked": book.document.locked,
        "shown_workspace": book.workspace,
    }


def version_shown(request: HttpRequest) -> int:
    try:
        return int(request.POST["version"])
    except (KeyError, ValueError):
        raise Mistake(_("The form is incomplete. Load the page again.")) from None


def refuse(form: forms.Form, error: Mistake) -> None:
    form.add_error(None, remedies.for_pages(error, in_its_form=True))
    if form.cleaned_data.get("token"):
        form.add_error("token", _("Enter it again: no page shows a secret."))


def worded(error: Mistake | Refusal) -> str:
    if isinstance(error, Refusal) and error.code == Code.FORBIDDEN:
        return _(
            "This is your own call through the gate, and you are not granted it. You need the "
            "role operator, under People, and a grant on the target's page."
        )
    return remedies.for_pages(error)
