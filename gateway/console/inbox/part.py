"""A further part of a long diff or value: a fragment for htmx, or else a page of its own."""

import re
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from approvals.preview import parts
from gateway.identity.callers import Caller
from gateway.operations.checks import visibility
from gateway.operations.reports import effects, envelope, review

from . import sections
from .guards import operation_view

_PLACE = re.compile(r"([0-9]{1,9}(\.[0-9]{1,9}){0,20})?")
_START = re.compile(r"[0-9]{1,9}")


@require_http_methods(["GET", "HEAD", "POST"])
@operation_view
def part(request: HttpRequest, caller: Caller, operation_id: str) -> HttpResponse:
    """A POST gives `sensitive` values in clear, and is checked and recorded as any reveal."""
    revealed = request.method == "POST"
    if revealed:
        review.reveal(caller, operation_id)
    operation = visibility.find(caller, operation_id)
    name, place, start = (request.GET.get(key, "") for key in ("section", "place", "start"))
    if not name:
        return redirect(operation)
    if not (_PLACE.fullmatch(place) and _START.fullmatch(start)):
        raise Http404
    if name in sections.FROM_REVIEW:
        seen = review.of(caller, operation, revealed=revealed)
        section = sections.of_review(name, operation, seen, revealed=revealed)
    elif name in sections.FROM_ENVELOPE:
        section = sections.of_envelope(name, operation, envelope.of(caller, operation))
    elif sections.ROW.fullmatch(name) and (
        rows := effects.of(caller, operation, revealed=revealed)
    ):
        section = sections.of_row(name, operation, rows)
    else:
        raise Http404

    found = None
    shown = request.GET.get("digest"), request.GET.get("content")
    if shown == (operation.digest, section.fingerprint):
        positions = tuple(int(each) for each in place.split(".") if each)
        try:
            found = parts.further(section.whole, positions, int(start), section.link)
        except LookupError:
            raise Http404 from None
    page: dict[str, Any] = {
        "operation": operation,
        "section": name,
        "revealed": revealed,
        "diff" if isinstance(found, parts.DiffPart) else "excerpt": found,
    }
    if isinstance(found, parts.DiffPart):
        page |= sections.sides(operation, name)
    if request.headers.get("HX-Request"):
        # Also when it is out of date: htmx would not show the body of an error.
        return render(request, "inbox/review/part.html", page)
    page |= {"summary": review.summary(caller, operation), "start": int(start) + 1}
    return render(request, "inbox/review_part.html", page, status=200 if found else 409)
