"""Search the audit, follow one operation through it, and export what was found."""

from collections.abc import AsyncIterator, Iterator
from urllib.parse import urlencode

from asgiref.sync import sync_to_async
from django.core.exceptions import BadRequest
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from approvals import undos
from approvals.models import Operation
from audit import export
from audit.errors import Invalid
from audit.models import Event
from audit.search import Search
from gateway.console.access import member
from gateway.identity.callers import Caller
from gateway.operations.reports import review
from gateway.operations.reports.audit_filters import Filters

from . import chain_state, entries, named_export
from .search_form import SearchForm

PAGE = 50
TIMELINE_PAGE = 200


@require_http_methods(["GET", "HEAD", "POST"])
@member("auditor", "admin")
def events(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    """The form is posted, so that no resource or name ends up in an address."""
    form = SearchForm(caller.workspace, request.POST or request.GET)
    context = {"form": form, "alarms": chain_state.alarms(caller.workspace)}
    if not form.is_valid():
        return render(request, "audit/events.html", {**context, "narrowed": True}, status=400)
    asked = form.impersonal()
    if request.POST or form.cleaned_data["resource"]:
        return redirect(f"{reverse('audit')}?{urlencode(asked)}")
    found = form.search().events(caller.workspace)
    if before := _position(request, "before"):
        found = found.filter(seq__lt=before)
    shown, older = _page(caller, found.order_by("-seq"), PAGE)
    form.show(asked)
    context |= {
        "asked": asked,
        "narrowed": bool(asked.keys() - {"resource_digest", "person", "kind"}),
        "entries": shown,
        "older": older,
        "paged": bool(before),
    }
    return render(request, "audit/events.html", context)


@require_safe
@member("auditor", "admin")
def timeline(request: HttpRequest, caller: Caller, operation_id: str) -> HttpResponseBase:
    found = Search(operation=operation_id).events(caller.workspace)
    later = found.filter(seq__gt=_position(request, "after")).order_by("seq")
    shown, following = _page(caller, later, TIMELINE_PAGE)
    if not shown:
        raise Http404
    operation = Operation.objects.filter(workspace=caller.workspace, pk=operation_id).first()
    context = {
        "operation_id": operation_id,
        "operation": operation,
        "summary": operation and review.summary(caller, operation),
        "undone": operation and undos.done([operation]).get(operation.pk),
        "entries": shown,
        "following": following,
    }
    return render(request, "audit/timeline.html", context)


@require_POST
@member("auditor", "admin")
def download(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    filters, form = Filters(caller.workspace, request.POST), request.POST.get("format", "")
    if not filters.is_valid() or form not in (*export.FORMATS, named_export.FORMAT):
        raise BadRequest
    selection = filters.search().events(caller.workspace) if filters.impersonal() else None
    try:
        if form == named_export.FORMAT:
            chunks, form, name = named_export.start(caller, selection), "csv", "audit-with-names"
        else:
            chunks, name = export.start(caller.workspace, caller.user_id, form, selection), "audit"
    except Invalid:
        return redirect("audit")  # whose alarms say why
    return StreamingHttpResponse(
        _streamed(chunks),
        content_type=f"{export.FORMATS[form]}; charset=utf-8",
        headers={"Content-Disposition": f'attachment; filename="{name}.{form}"'},
    )


async def _streamed(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    """Under ASGI, Django would gather a plain iterator in memory first."""
    while chunk := await sync_to_async(lambda: next(chunks, b""))():
        yield chunk


def _page(caller: Caller, found: QuerySet[Event], size: int) -> tuple[list[entries.Entry], int]:
    """Also gives the number of the last event shown, if there are more."""
    rows = list(found.values_list("seq", "line")[: size + 1])
    shown = entries.describe(caller, [entries.read(*row) for row in rows[:size]])
    return shown, rows[size - 1][0] if len(rows) > size else 0


def _position(request: HttpRequest, name: str) -> int:
    given = request.GET.get(name, "0")
    if not (given.isdecimal() and len(given) < 17):
        raise BadRequest
    return int(given)
