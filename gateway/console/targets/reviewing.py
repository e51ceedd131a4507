"""Reading definitions, and approving the very ones that were read."""

from django.contrib import messages
from django.http import HttpResponse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_safe

from gateway.catalog import review as reviews
from gateway.catalog import rulebook
from gateway.identity.errors import Mistake
from gateway.operations.checks import signed_rules
from gateway.operations.control import administration
from gateway.operations.upstream import moves, pinning, suspensions

from . import highlighting
from .pages import Page, target_page, version_shown


@require_http_methods(["GET", "HEAD", "POST"])
@target_page
def review(page: Page) -> HttpResponse:
    if page.request.method != "POST":
        return _review(page)
    shown, scope = page.request.POST.get("hash", ""), page.request.POST.get("scope")
    try:
        with administration.as_a("admin", page.caller, "tools.approved"):
            _require_same_address(page)
            signed_rules.require_to_pin(page.caller, page.name, shown)
            pinning.approve(
                page.book.workspace, page.name, shown, actor=page.caller.user_id, scope=scope
            )
    except Mistake as error:
        return _review(page, str(error))
    messages.success(page.request, _("Approved. Agents are served these definitions."))
    return page.go()


@require_safe
@target_page
def tool(page: Page) -> HttpResponse:
    entry = page.asked_tool()
    assert entry.tool is not None
    # Where the target names the resources, what we derive is a placeholder, and would mislead.
    contract = page.settings.tools.get(entry.name) if entry.tool.reader else entry.tool.contract
    declared = contract.declared() if contract else {}
    return page.show("tool", card=highlighting.card(entry), contract=declared)


def _require_same_address(page: Page) -> None:
    """Two systems can offer the very same definitions, so their hash does not tell."""
    book = rulebook.current(page.book.workspace)
    shown = version_shown(page.request) if "version" in page.request.POST else page.book.version
    if moves.has_moved(book, page.name, since=shown):
        raise Mistake(_("Its address changed while this page was open. Review it once more."))


def _review(page: Page, problem: str = "") -> HttpResponse:
    if not page.state.seen:
        return page.go()
    shown = differing = reviews.of(page.book, page.name, page.state.seen)
    if page.state.changed_back:
        differing = reviews.of(page.book, page.name, page.state.deviation)
    changes = sorted(differing.changes, key=lambda entry: (not entry.high, not entry.findings))
    listed = [entry for entry in changes if entry.unpicked and not entry.high]
    return page.show(
        "review",
        status=409 if problem else 200,
        problem=problem,
        review=shown,
        cards=[highlighting.card(e) for e in changes if e.high or not e.unpicked],
        unpicked=listed,
        high=sum(entry.high for entry in changes),
        unchanged=len(shown.entries) - len(shown.changes),
        explanation=suspensions.explanation(page.state),
    )
