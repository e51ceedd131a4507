"""What a version of the configuration changed."""

from dataclasses import replace

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from approvals.preview import compare
from approvals.preview.fields import Comparison, rows
from gateway.console.access import member
from gateway.identity.callers import Caller
from gateway.operations.reports import config_changes
from gateway.operations.reports.config_changes import Change

_HIGHEST_VERSION = 2**31 - 1


@require_safe
@member("auditor", "admin")
def changes(request: HttpRequest, caller: Caller, number: int) -> HttpResponse:
    found = config_changes.of(caller.workspace, number) if number <= _HIGHEST_VERSION else None
    if found is None:
        raise Http404
    context = {
        "number": number,
        "changes": [(change, _compared(change), _whole(change)) for change in found],
        "genuine": config_changes.match_the_audit(caller.workspace, number),
        "is_admin": "admin" in caller.roles,
    }
    return render(request, "audit/configuration.html", context)


def _compared(change: Change) -> Comparison | None:
    if change.before is None or change.after is None:
        return None
    return replace(compare(change.before, change.after), unchanged=[])


def _whole(change: Change) -> list[tuple[str, str]]:
    return rows(change.before if change.after is None else change.after)
