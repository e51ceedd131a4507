"""Pairing a write with the read that shows its effect."""

from dataclasses import replace
from typing import Any

from django.http import Http404, HttpResponse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from gateway.catalog import suggestions
from gateway.catalog.tools import Tool
from gateway.console.admin.pages import posted
from gateway.identity.errors import Mistake
from gateway.operations.setup import probe, yaml_edits
from gateway.operations.setup.probe import Trial
from gateway.policy.refusals import Refusal

from .forms import PairForm
from .pages import Page, target_page, worded


@require_http_methods(["GET", "HEAD", "POST"])
@target_page
def pair(page: Page) -> HttpResponse:
    write = page.asked_tool().tool
    if write is None or not write.can_write:
        raise Http404
    reads = suggestions.observers(write, page.book.targets[page.name].tools.values())
    if not reads:
        raise Mistake(_("Approve the target, and give at least one tool the class read."))
    observe = write.contract.observe
    wanted = page.request.GET.get("read") or (observe and observe.tool)
    read = next((each for each in reads if each.name == wanted), reads[0])
    form = PairForm(posted(page.request), initial=_initial(write, read))
    trial = None
    try:
        if form.is_valid() and "save" in page.request.POST:
            if not form.cleaned_data["state"]:
                raise Mistake(_("Say what the state is, or try the read for a suggestion."))
            page.amend(_changes(write, read, form.cleaned_data))
            return page.go()
        if form.is_valid():
            values, trial = _try(page, write, read, form.cleaned_data)
            form = PairForm(initial=values)
    except (Mistake, Refusal) as error:
        form.add_error(None, worded(error))
    status = 400 if form.errors else 200
    return page.show("pair", status, write=write, read=read, reads=reads, form=form, trial=trial)


def _initial(write: Tool, read: Tool) -> dict[str, Any]:
    initial = {"example": suggestions.example(write)}
    observe = write.contract.observe
    if observe is None or observe.tool != read.name:
        return {**initial, "args": suggestions.shared_arguments(write, read)}
    return {**initial, **observe.model_dump(), "expect": write.contract.expect}


def _changes(write: Tool, read: Tool, values: dict[str, Any]) -> yaml_edits.Changes:
    observe = {"tool": read.name, "args": values["args"], "state": values["state"]}
    if values["absent"]:
        observe["absent"] = values["absent"]
    if write.contract.observe and write.contract.observe.volatile:
        observe["volatile"] = write.contract.observe.volatile
    here = ("targets", write.target, "tools", write.name)
    return {(*here, "observe"): observe, (*here, "expect"): values["expect"]}


def _try(
    page: Page, write: Tool, read: Tool, values: dict[str, Any]
) -> tuple[dict[str, Any], Trial]:
    def trial(tried: dict[str, Any]) -> Trial:
        document = yaml_edits.draft(page.caller, _changes(write, read, tried)).document
        drafted = replace(write, settings=document.targets[page.name])
        return probe.try_observe(page.caller, drafted, tried["example"])

    if not isinstance(values["example"], dict):
        raise Mistake(_("The example takes plain values, not an expression."))
    if not values["state"]:
        first = trial({**values, "expect": {}})
        if first.problem:
            return values, first
        state, expect = suggestions.comparison(write, read, first.answer["json"])
        values = {**values, "state": state, "expect": values["expect"] or expect}
    return values, trial(values)
