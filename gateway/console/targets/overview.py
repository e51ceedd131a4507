"""The targets, and the tools of one with their classes."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from gateway.catalog import locations, placeholders, rulebook, subjects, suggestions
from gateway.catalog.models import TargetState
from gateway.catalog.review import Entry
from gateway.catalog.suggestions import Suggestion
from gateway.catalog.tools import Tool
from gateway.config.fields import CLASSES
from gateway.config.policy import Grant
from gateway.console.access import member
from gateway.console.admin.grants import key_of
from gateway.identity import callers
from gateway.identity.callers import Caller
from gateway.identity.errors import Mistake
from gateway.operations.checks import accounts
from gateway.operations.setup import grant_warnings
from gateway.operations.upstream import contact, pinning, remedies, suspensions

from .forms import GrantForm
from .health import health
from .pages import Page, about, target_page

PAGE_SIZE = 200


@dataclass(frozen=True)
class Wording:
    key: str  # of the contract
    text: str
    suggested: bool = False  # and not saved yet


@dataclass(frozen=True)
class Row:
    number: int
    entry: Entry
    tool: Tool
    lookups: Counter[str] = field(default_factory=Counter)

    @property
    def fixed(self) -> bool:
        """Its class is an expression, which a menu must not overwrite."""
        return len(self.tool.classes) > 1

    @property
    def suggestion(self) -> Suggestion | None:
        if suggestions.is_classed(self.tool):
            return None
        if self.entry.high:
            return Suggestion("destructive", _("its findings"))
        return suggestions.class_for(self.tool)

    @property
    def chosen(self) -> str:
        return self.suggestion.klass if self.suggestion else self.tool.classes[0]

    @property
    def wording(self) -> list[Wording]:
        """A read has no title: nobody is asked about it."""
        keys = ["resource"] if self.chosen == "read" and not self.fixed else ["resource", "summary"]
        return [] if self.tool.is_raw else [self.worded(key) for key in keys]

    def worded(self, key: str) -> Wording:
        if key in self.tool.contract.model_fields_set:
            return Wording(key, placeholders.short(self.tool, getattr(self.tool.contract, key)))
        suggest = subjects.resource_for if key == "resource" else subjects.summary_for
        text = suggest(self.tool, self.lookups)
        return Wording(key, text, suggested=bool(text))


@require_safe
@member("admin")
def targets(request: HttpRequest, caller: Caller) -> HttpResponse:
    book = rulebook.current(caller.workspace)
    fresh = TargetState.objects.filter(workspace=book.workspace).defer(
        "pinned", "seen", "deviation"
    )
    states = {state.name: state for state in fresh}
    rows = [
        {
            "name": name,
            "served": served,
            "state": state,
            "health": health(state, served.endpoint),
            "location": locations.of(served.endpoint.settings, state),
        }
        for name, served in book.targets.items()
        for state in [states.get(name, served.state)]
    ]
    return render(request, "targets/list.html", {"rows": rows, **about(book)})


@require_safe
@target_page
def target(page: Page) -> HttpResponse:
    reached = contact.last(page.book.targets[page.name].endpoint, page.state)
    shown = Paginator(_rows(page), PAGE_SIZE).get_page(page.request.GET.get("page"))
    return page.show(
        "target",
        rows=shown,
        classes=CLASSES,
        suggested=sum(row.suggestion is not None for row in shown),
        unsaved=any(each.suggested for row in shown for each in row.wording),
        explanation=suspensions.explanation(page.state),
        error=remedies.for_pages(page.state.error),
        pack_fault=page.book.targets[page.name].pack_fault,
        contact=reached,
        contact_detail=reached and remedies.for_pages(reached.detail),
        connection=page.settings.auth
        and accounts.serving(page.book.targets[page.name].endpoint, page.caller.user_id),
        grants=_grants(page),
        form=GrantForm(
            workspace=page.book.workspace, tables_of=[row.tool for row in shown if row.tool.reader]
        ),
    )


@require_POST
@target_page
def refresh(page: Page) -> HttpResponse:
    endpoint, admin = page.book.targets[page.name].endpoint, page.caller.user_id
    own = endpoint.oauth and accounts.serving(endpoint, admin)
    state = pinning.refresh(page.book.workspace, page.name, under=admin if own else "")
    if state.error:
        if state.error != page.state.error:  # An account's trouble is not stored with the target.
            messages.error(page.request, remedies.for_pages(state.error))
        return page.go()
    reached = contact.check(page.book.workspace, page.name, actor=page.caller.user_id)
    if reached and reached.failed:
        return page.go()
    if state.suspended_at or not state.pinned_hash or (own and state.has_newer_definitions):
        return page.go("review")
    messages.success(page.request, _("Its definitions are as approved."))
    return page.go()


@require_POST
@target_page
def classes(page: Page) -> HttpResponse:
    posted = page.request.POST
    if posted.get("hash") != page.tools.hash:
        raise Mistake(_("The tools changed while this page was open. Nothing was saved."))
    if page.names_its_resources:
        raise Mistake(_("The target tells the class and the resources of each call."))
    changes: dict[tuple[str, ...], Any] = {}
    hidden = set(posted.getlist("hide"))
    for row in _rows(page):
        klass = posted.get(f"class-{row.number}")
        if klass and not row.fixed and (row.suggestion or klass != row.chosen):
            if klass not in CLASSES:
                raise Mistake(_("Choose one of the four classes."))
            changes["targets", page.name, "tools", row.tool.name, "class"] = klass
        # An unticked box sends nothing, so only its class tells that the row was on this page.
        expose = str(row.number) not in hidden
        if klass and page.settings.kind == "mcp" and expose != row.tool.contract.expose:
            changes["targets", page.name, "tools", row.tool.name, "expose"] = expose
        for key, value in _reworded(row, posted).items():
            changes["targets", page.name, "tools", row.tool.name, key] = value
    if changes:
        names = ", ".join(dict.fromkeys(str(path[3]) for path in changes))
        page.amend(changes, _("These tools get new settings: %(names)s") % {"names": names})
    else:
        messages.info(page.request, _("Nothing was changed."))
    return page.go()


def _grants(page: Page) -> list[tuple[Grant, str, list[str]]]:
    """Each with its key on the Grants page, and why it may give less than it seems to."""
    found = list(grant_warnings.in_(page.book, list(callers.members(page.book.workspace))))
    return [
        (grant, key_of(grant), [text for path, text in found if path[1] == number])
        for number, grant in enumerate(page.book.document.grants)
        if grant.target == page.name
    ]


def _reworded(row: Row, posted: QueryDict) -> dict[str, Any]:
    """An emptied suggestion is saved too, as null, so that it is not made again."""
    changed = {}
    for key, written in (("resource", placeholders.resource), ("summary", placeholders.summary)):
        text, shown = posted.get(f"{key}-{row.number}"), row.worded(key)
        if text is not None and (shown.suggested or " ".join(text.split()) != shown.text):
            changed[key] = written(row.tool, text)
    return changed


def _rows(page: Page) -> list[Row]:
    """An API's operations that agents do not see are on a page of their own."""
    lookups = subjects.looked_up_by(entry.tool for entry in page.tools.tools if entry.tool)
    return [
        Row(number, entry, entry.tool, lookups)
        for number, entry in enumerate(page.tools.tools)
        if entry.tool and (page.settings.kind != "http" or entry.tool.contract.expose)
    ]
