"""Which of an API's operations agents see."""

import glob

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from gateway.catalog import pins
from gateway.catalog.tools import Tool
from gateway.identity.errors import Mistake
from gateway.operations.setup import yaml_edits
from gateway.operations.upstream import pinning

from .pages import Page, target_page

PAGE_SIZE = 500  # well under the number of fields that a form may post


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
    if page.request.method == "POST":
        return _save(page, usable, {tool.name for tool in shown})
    return page.show(
        "operations",
        rows=[{"tool": tool, "route": _route(tool)} for tool in shown],
        shown=shown,
        query=query,
        picked=sum(tool.contract.expose for tool in usable),
        total=len(usable),
    )


def _save(page: Page, usable: list[Tool], shown: set[str]) -> HttpResponse:
    posted = page.request.POST
    if posted.get("hash") != page.state.seen_hash:
        raise Mistake(_("The operations changed while this page was open. Nothing was saved."))
    ticked = shown & set(posted.getlist("operation"))
    picked = [
        tool.name
        for tool in usable
        if tool.name in ticked or (tool.contract.expose and tool.name not in shown)
    ]
    picked = [] if "none" in posted else picked
    here = ("targets", page.name)
    changes: dict[tuple[str, ...], object] = {(*here, "operations"): [*map(glob.escape, picked)]}
    # An `expose` in a tool's own contract would outrank the list.
    for tool in usable:
        own = page.settings.tools.get(tool.name)
        if own and "expose" in own.model_fields_set and own.expose != (tool.name in picked):
            changes[*here, "tools", tool.name, "expose"] = yaml_edits.REMOVE
    page.amend(changes)
    state = pinning.refresh(page.book.workspace, page.name)
    if state.error:
        return page.go()
    if "none" in posted or "stay" in posted:
        return page.go("operations")
    if state.suspended_at:
        messages.warning(page.request, _("The target is suspended until you approve the change."))
    return page.go("review")


def _is_usable(tool: Tool) -> bool:
    return "method" in tool.binding and "unsupported" not in tool.binding


def _route(tool: Tool) -> str:
    return f"{tool.binding['method']} {tool.binding['path']}"
