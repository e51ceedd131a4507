"""The targets, and the tools of one with their classes."""

from dataclasses import dataclass

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from gateway.catalog import rulebook, suggestions
from gateway.catalog.models import TargetState
from gateway.catalog.review import Entry
from gateway.catalog.suggestions import Suggestion
from gateway.catalog.tools import Tool
from gateway.config.fields import CLASSES
from gateway.console.access import member
from gateway.identity.callers import Caller
from gateway.identity.errors import Mistake
from gateway.operations.upstream import pinning, suspensions

from .forms import GrantForm
from .pages import Page, about, health, target_page

PAGE_SIZE = 200


@dataclass(frozen=True)
class Row:
    number: int
    entry: Entry
    tool: Tool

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


@require_safe
@member("admin")
def targets(request: HttpRequest, caller: Caller) -> HttpResponse:
    book = rulebook.current(caller.workspace)
    fresh = TargetState.objects.filter(workspace=book.workspace).defer(
        "pinned", "seen", "deviation"
    )
    states = {state.name: state for state in fresh}
    rows = [
        {"name": name, "served": served, "state": state, "health": health(state)}
        for name, served in book.targets.items()
        for state in [states.get(name, served.state)]
    ]
    return render(request, "targets/list.html", {"rows": rows, **about(book)})


@require_safe
@target_page
def target(page: Page) -> HttpResponse:
    rows = _rows(page)
    shown = Paginator(rows, PAGE_SIZE).get_page(page.request.GET.get("page"))
    return page.show(
        "target",
        rows=shown,
        classes=CLASSES,
        suggested=sum(row.suggestion is not None for row in shown),
        explanation=suspensions.explanation(page.state),
        grants=[grant for grant in page.book.document.grants if grant.target == page.name],
        form=GrantForm(workspace=page.book.workspace),
    )


@require_POST
@target_page
def refresh(page: Page) -> HttpResponse:
    state = pinning.refresh(page.book.workspace, page.name)
    if state.error:
        return page.go()
    if state.suspended_at or not state.pinned_hash:
        return page.go("review")
    messages.success(page.request, _("Its definitions are as approved."))
    return page.go()


@require_POST
@target_page
def classes(page: Page) -> HttpResponse:
    posted = page.request.POST
    if posted.get("hash") != page.tools.hash:
        raise Mistake(_("The tools changed while this page was open. Nothing was saved."))
    changes: dict[tuple[str, ...], str | bool] = {}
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
    if changes:
        page.amend(changes)
    else:
        messages.info(page.request, _("Nothing was changed."))
    return page.go()


def _rows(page: Page) -> list[Row]:
    """An API's operations that agents do not see are on a page of their own."""
    return [
        Row(number, entry, entry.tool)
        for number, entry in enumerate(page.tools.tools)
        if entry.tool and (page.settings.kind == "mcp" or entry.tool.contract.expose)
    ]
