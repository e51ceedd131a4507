"""Pairing a write with the read that shows its effect."""

import hashlib
from dataclasses import dataclass, field, replace
from typing import Any

from django.http import Http404, HttpResponse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from gateway.catalog import pairings, suggestions
from gateway.catalog.tools import Tool
from gateway.config import expressions
from gateway.console.admin.pages import posted
from gateway.identity.errors import Mistake
from gateway.operations.setup import pairing_warnings, probe, yaml_edits
from gateway.operations.setup.probe import Trial
from gateway.operations.upstream import remedies
from gateway.policy.refusals import Refusal

from .forms import PairForm
from .pages import PREVIEW, Page, target_page


@dataclass(frozen=True)
class Findings:
    trial: Trial | None = None
    warnings: list[str] = field(default_factory=list)
    suggested: pairings.Pairing | None = None  # where the form holds its expectation


@require_http_methods(["GET", "HEAD", "POST"])
@target_page
def pair(page: Page) -> HttpResponse:
    write = page.asked_tool().tool
    if write and write.reader:
        if not page.settings.dsn:
            raise Mistake(_("This target's tools need no pairing: it shows what a call changes."))
        raise Mistake(_("A database's tools need no pairing: it shows what a statement changes."))
    if write is None or not write.can_write:
        raise Http404
    reads = suggestions.observers(write, page.book.targets[page.name].tools.values())
    if not reads:
        raise Mistake(_("Approve the target, and give at least one tool the class read."))
    observe = write.contract.observe
    wanted = page.request.GET.get("read") or (observe and observe.tool)
    read = next((each for each in reads if each.name == wanted), reads[0])
    form = PairForm(posted(page.request), initial=_initial(write, read))
    if "remove" in page.request.POST:
        return _remove(page, write)
    found = Findings()
    try:
        if not form.is_bound and observe and observe.tool == read.name:
            found = Findings(warnings=pairing_warnings.about(page.book.targets[page.name], write))
        elif form.is_valid() and page.request.POST.keys() & {"save", "anyway"}:
            if not form.cleaned_data["state"]:
                raise Mistake(_("Say what the state is, or try the read for a suggestion."))
            if PREVIEW in page.request.POST and "anyway" not in page.request.POST:
                found = _before_saving(page, write, read, form.cleaned_data)
            if not found.warnings:
                step = _("%(write)s is paired with %(read)s")
                names = {"write": write.name, "read": read.name}
                page.amend(_changes(write, read, form.cleaned_data), step % names)
                return page.go()
        elif form.is_valid():
            values, found = _try(page, write, read, form.cleaned_data)
            form = PairForm(initial=values)
    except (Mistake, Refusal) as error:
        form.add_error(None, remedies.for_pages(error))
    return page.show(
        "pair",
        400 if form.errors else 200,
        write=write,
        read=read,
        reads=reads,
        form=form,
        found=found,
        trial=found.trial,
        removable=bool(_removal(page, write)),
    )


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


def _remove(page: Page, write: Tool) -> HttpResponse:
    if changes := _removal(page, write):
        removed = {path[-1] for path in changes}
        declared = page.settings.tools[write.name].declared()
        rest = [value for key, value in declared.items() if key not in removed]
        if page.settings.kind == "mcp" and expressions.mentions(rest, "before"):
            text = _("The tool's undo or wording uses this read. Change both under Configuration.")
            raise Mistake(text)
        page.amend(changes, _("The pairing of %(write)s is removed") % {"write": write.name})
    return page.go()


def _removal(page: Page, write: Tool) -> yaml_edits.Changes:
    """A pairing of the pack's, or a derived one, then shows again."""
    own = page.settings.tools.get(write.name)
    if own is None or own.observe is None:
        return {}
    here = ("targets", write.target, "tools", write.name)
    keys = ["observe"] if own.confirm else ["observe", "expect"]
    return {(*here, key): yaml_edits.REMOVE for key in keys}


def _try(
    page: Page, write: Tool, read: Tool, values: dict[str, Any]
) -> tuple[dict[str, Any], Findings]:
    """A suggestion that nobody has changed is made again, from this trial's answer."""
    suggested = None
    if values["suggested"] == _fingerprint(values):
        values = {**values, "state": {}, "expect": {}}
    if not values["state"]:
        first = _trial(page, _drafted(page, write, read, {**values, "expect": {}}), values)
        if first.problem:
            return values, Findings(first)
        pairing = pairings.suggest(write, read, first.answer["json"], values["args"], first.asked)
        values = {**values, "state": pairing.state}
        if not values["expect"]:
            suggested, values["expect"] = pairing, pairing.expect
            values["suggested"] = _fingerprint(values)
    drafted = _drafted(page, write, read, values)
    trial = _trial(page, drafted, values)
    warnings = pairing_warnings.about(page.book.targets[page.name], drafted, trial.answer["json"])
    return values, Findings(trial, warnings, suggested)


def _fingerprint(values: dict[str, Any]) -> str:
    return hashlib.sha256(repr((values["state"], values["expect"])).encode()).hexdigest()


def _before_saving(page: Page, write: Tool, read: Tool, values: dict[str, Any]) -> Findings:
    """Only a trial finds a field that the answer lacks, and such a pairing holds every write."""
    drafted, served = _drafted(page, write, read, values), page.book.targets[page.name]
    try:
        trial = _trial(page, drafted, values)
    except (Mistake, Refusal) as error:
        untried = _("It could not be tried. %(why)s") % {"why": remedies.for_pages(error)}
        return Findings(warnings=[*pairing_warnings.about(served, drafted), untried])
    if trial.problem:
        return Findings(trial, [*pairing_warnings.about(served, drafted), _("Its trial failed")])
    return Findings(trial, pairing_warnings.about(served, drafted, trial.answer["json"]))


def _drafted(page: Page, write: Tool, read: Tool, values: dict[str, Any]) -> Tool:
    document = yaml_edits.draft(page.caller, _changes(write, read, values)).document
    return replace(write, settings=document.targets[page.name])


def _trial(page: Page, drafted: Tool, values: dict[str, Any]) -> Trial:
    if not isinstance(values["example"], dict):
        raise Mistake(_("The example takes plain values, not an expression."))
    return probe.try_observe(page.caller, drafted, values["example"])
