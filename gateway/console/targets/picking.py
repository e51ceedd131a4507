"""Which of an API's operations agents see."""

import glob
from functools import partial

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from gateway.catalog import pins
from gateway.catalog.tools import Tool
from gateway.identity.errors import Mistake
from gateway.operations.setup import new_target, yaml_edits
from gateway.operations.upstream import pinning

from .pages import Page, target_page

PAGE_SIZE = 500


@require_http_methods(["GET", "HEAD", "POST"])
@target_page
def operations(page: Page) -> HttpResponse:
    if page.settings.kind != "http":
        raise Http404
    offered = [Tool(page.name, page.settings, each) for each in pins.load(page.state.seen).tools]
    usable = [tool for tool in offered if _is_usable(tool)]
    query = page.request.GET.get("q", "").strip()
    matching = [tool for tool in usable if query.lower() in f"{tool.name} {_route(tool)}".lower()]
    shown = Paginator(matching, PAGE_SIZE).get_page(page.request.GET.get("page"))
    names = {tool.name for tool in shown}
    if page.request.method == "POST":
        return _save(page, usable, _picked(page, usable, matching, names))
    return page.show(
        "operations",
        rows=[{"tool": tool, "route": _route(tool)} for tool in shown],
        out_of_view=[tool for tool in usable if tool.name not in names],
        shown=shown,
        query=query,
        picked=sum(tool.contract.expose for tool in usable),
        total=len(usable),
    )


def _picked(page: Page, usable: list[Tool], matching: list[Tool], shown: set[str]) -> list[str]:
    posted = page.request.POST
    # The page's form holds `every` box, so that a tick counts after it has left the view.
    asked_about = {tool.name for tool in usable} if "every" in posted else shown
    ticked = set(posted.getlist("operation"))
    hidden = {tool.name for tool in matching} if "none" in posted else ()
    return [
        tool.name
        for tool in usable
        if (tool.name in ticked if tool.name in asked_about else tool.contract.expose)
        and tool.name not in hidden
    ]


def _save(page: Page, usable: list[Tool], picked: list[str]) -> HttpResponse:
    posted, state = page.request.POST, page.state
    if posted.get("hash") != state.seen_hash:
        raise Mistake(_("The operations changed while this page was open. Nothing was saved."))
    seen_now = {tool.name for tool in usable if tool.contract.expose}
    if seen_now == set(picked) and state.pinned_hash:
        messages.info(page.request, _("Nothing was changed."))
    else:
        changes = _changes(page, usable, picked)
        tried = new_target.try_out(page.caller, page.name, changes, {}, credential=False)
        if tried.error:
            raise Mistake(_("Nothing was saved. %(why)s") % {"why": tried.error})
        page.make(
            partial(new_target.save, page.caller, tried),
            added=[name for name in picked if name not in seen_now],
            hidden=sorted(seen_now.difference(picked)),
        )
        state = pinning.served(page.book.workspace, page.name).state
    if state.suspended_at:
        messages.warning(page.request, _("The target is suspended until you approve the change."))
    if "none" in posted or "stay" in posted:
        return page.go("operations")
    return page.go("review")


def _changes(page: Page, usable: list[Tool], picked: list[str]) -> yaml_edits.Changes:
    here = ("targets", page.name)
    changes: dict[tuple[str, ...], object] = {(*here, "operations"): [*map(glob.escape, picked)]}
    # An `expose` in a tool's own contract would outrank the list.
    for tool in usable:
        own = page.settings.tools.get(tool.name)
        if own and "expose" in own.model_fields_set and own.expose != (tool.name in picked):
            changes[*here, "tools", tool.name, "expose"] = yaml_edits.REMOVE
    return changes


def _is_usable(tool: Tool) -> bool:
    return "method" in tool.binding and "unsupported" not in tool.binding


def _route(tool: Tool) -> str:
    return f"{tool.binding['method']} {tool.binding['path']}"
