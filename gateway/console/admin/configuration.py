"""Editing the configuration: write, review the difference, apply."""

from collections.abc import Iterable
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _

from approvals.preview import compare
from gateway.catalog import rulebook
from gateway.catalog.models import PolicyVersion
from gateway.config.loading import Invalid, Problem
from gateway.identity.callers import Caller
from gateway.identity.errors import Mistake
from gateway.operations.setup import config_warnings, configuration, drafts
from gateway.operations.trials import simulation

from . import pages
from .pages import CHANGE, FORM, READ, page, show


@page(FORM)
def edit(request: HttpRequest, caller: Caller) -> HttpResponse:
    if request.method != "POST":
        text = configuration.source(caller.workspace)
        return _editor(request, caller, text, warnings=_warnings(caller, text))
    text, step = request.POST.get("source", ""), request.POST.get("step")
    if step == "edit":
        return _editor(request, caller, text)
    # An edit of an older version is shown again first, against what is in force now.
    current = rulebook.current(caller.workspace).version
    overtaken = request.POST.get("based_on") != str(current)
    try:
        if step != "apply" or overtaken:
            return _review(request, caller, text, overtaken=overtaken)
        number = drafts.apply(caller, text, based_on=current)
    except (Invalid, Mistake) as error:
        return _refused(request, caller, text, error)
    messages.success(request, _("Version %(n)s is in force.") % {"n": number})
    return redirect("configuration")


@page(READ)
def versions(request: HttpRequest, caller: Caller) -> HttpResponse:
    every = PolicyVersion.objects.filter(workspace=caller.workspace).defer("source", "document")
    listed = Paginator(every.order_by("-number"), 50).get_page(request.GET.get("page"))
    names = pages.names(caller)
    rows = [(version, names.get(version.applied_by)) for version in listed]
    current = rulebook.current(caller.workspace).version
    return show(request, caller, "versions", rows=rows, listed=listed, current=current)


@page(READ)
def version(request: HttpRequest, caller: Caller, number: int) -> HttpResponse:
    every = PolicyVersion.objects.filter(workspace=caller.workspace)
    shown, earlier = (
        get_object_or_404(every, number=number),
        every.filter(number=number - 1).first(),
    )
    return show(
        request,
        caller,
        "version",
        version=shown,
        author=pages.names(caller).get(shown.applied_by),
        comparison=compare(earlier.source if earlier else "", shown.source),
        book=rulebook.current(caller.workspace),
    )


@page(CHANGE)
def go_back(request: HttpRequest, caller: Caller, number: int) -> HttpResponse:
    """An old version is reviewed and applied like any edit, and becomes the newest."""
    text = get_object_or_404(PolicyVersion, workspace=caller.workspace, number=number).source
    try:
        return _review(request, caller, text, overtaken=False)
    except (Invalid, Mistake) as error:
        return _refused(request, caller, text, error)


def _review(request: HttpRequest, caller: Caller, text: str, *, overtaken: bool) -> HttpResponse:
    # Read first: if another version lands in between, applying finds that it is overtaken.
    before = configuration.latest(caller.workspace)
    trial = drafts.trial(caller, text)
    source = trial.parsed.source
    return show(
        request,
        caller,
        "review",
        status=409 if overtaken else 200,
        source=source,
        based_on=before.number if before else 0,
        overtaken=overtaken,
        comparison=compare(before.source if before else configuration.EMPTY, source),
        warnings=_quoted(trial.warnings, source),
        stopped=trial.stopped,
        consequences=trial.consequences,
        simulation=simulation.preview(caller.workspace, trial.parsed.document),
        locks=trial.parsed.document.locked,
    )


def _refused(
    request: HttpRequest, caller: Caller, text: str, error: Invalid | Mistake
) -> HttpResponse:
    if isinstance(error, Invalid):
        return _editor(request, caller, text, status=400, problems=_quoted(error.problems, text))
    return _editor(request, caller, text, status=409, mistake=str(error))


def _editor(request: HttpRequest, caller: Caller, text: str, **context: Any) -> HttpResponse:
    book = rulebook.current(caller.workspace)
    if book.document.locked:
        text = configuration.source(caller.workspace)
    based_on = request.POST.get("based_on", book.version)
    return show(request, caller, "editor", book=book, source=text, based_on=based_on, **context)


def _warnings(caller: Caller, text: str) -> list[tuple[Problem, str]]:
    try:
        parsed = configuration.parse_edited(caller.workspace, text)
        found = config_warnings.about(caller.workspace, parsed, connect=False, on_page=True)
    except Invalid as error:
        # A later release can be stricter than the one that applied it.
        found = error.problems
    return _quoted(found, text)


def _quoted(problems: Iterable[Problem], text: str) -> list[tuple[Problem, str]]:
    lines = dict(enumerate(text.split("\n"), 1))
    return [(problem, lines.get(problem.line, "").strip()[:200]) for problem in problems]
