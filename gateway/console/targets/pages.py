"""What the pages of one target have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from gateway.catalog import review, rulebook
from gateway.catalog.models import TargetState
from gateway.catalog.review import Entry, Review
from gateway.catalog.rulebook import Rulebook
from gateway.config.targets import Target
from gateway.console.access import View
from gateway.console.admin import pages as admin
from gateway.identity.callers import Caller
from gateway.identity.errors import Mistake
from gateway.operations.setup import yaml_edits
from gateway.operations.upstream import pinning
from gateway.policy.refusals import Code, Refusal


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

    def asked_tool(self) -> Entry:
        wanted = self.request.GET.get("tool")
        for entry in self.tools.tools:
            if entry.name == wanted:
                return entry
        raise Http404

    def amend(self, changes: yaml_edits.Changes) -> None:
        version = yaml_edits.apply(self.caller, changes, based_on=version_shown(self.request))
        messages.success(self.request, _("Saved as policy version %(n)d.") % {"n": version})

    def show(self, template: str, status: int = 200, **context: Any) -> HttpResponse:
        shared = {"target": self, "health": health(self.state), **about(self.book)}
        return render(self.request, f"targets/{template}.html", shared | context, status=status)

    def go(self, view: str = "target") -> HttpResponse:
        return redirect(f"targets:{view}", self.name)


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
        except Mistake as error:
            messages.error(request, str(error))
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


def health(state: TargetState) -> tuple[str, str]:
    """A label and its tone."""
    if state.revoked_at:
        return _("Revoked"), "danger"
    if state.suspended_at:
        return _("Suspended"), "danger"
    if state.error:
        return _("Unreachable"), "warn"
    return (_("Approved"), "ok") if state.pinned_hash else (_("Awaiting review"), "info")


def worded(error: Mistake | Refusal) -> str:
    if isinstance(error, Refusal) and error.code == Code.FORBIDDEN:
        return _(
            "This is your own call through the gate, and you are not granted it. You need the "
            "role operator and a grant on this target."
        )
    return str(error)
