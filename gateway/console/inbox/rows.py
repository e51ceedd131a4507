"""The rows of an effect that the review page has no room for, and one row in full."""

import re

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from gateway.identity.callers import Caller
from gateway.operations.checks import visibility
from gateway.operations.reports import effects, review

from . import row_grids, sections
from .guards import operation_view

ON_A_PAGE = 200
_NUMBER = re.compile(r"[0-9]{1,9}")


@require_http_methods(["GET", "HEAD", "POST"])
@operation_view
def rows(request: HttpRequest, caller: Caller, operation_id: str) -> HttpResponse:
    """A POST gives `sensitive` values in clear, and is checked and recorded as any reveal."""
    if revealed := request.method == "POST":
        review.reveal(caller, operation_id)
    operation = visibility.find(caller, operation_id)
    seen, asked = effects.of(caller, operation, revealed=revealed), request.GET
    if seen is None or "table" not in asked:
        return redirect(operation)
    if asked.get("digest") != operation.digest:
        messages.warning(request, _("This request changed while you were reading."))
        return redirect(operation)
    numbers = asked["table"], asked.get("row") or asked.get("start", "0")
    if not all(map(_NUMBER.fullmatch, numbers)):
        raise Http404
    number, start = map(int, numbers)
    if not (table := seen.table(number, start, 1 if "row" in asked else ON_A_PAGE)).get("rows"):
        raise Http404
    page = {
        "operation": operation,
        "summary": review.summary(caller, operation),
        "source": seen.source,
        "committed": seen.source == "commit",
        "table": row_grids.arranged(operation, number, table, start),
        "first": start + 1,
        "last": start + len(table["rows"]),
        "revealed": revealed,
        "can_reveal": table["sensitive"]
        and not revealed
        and visibility.eligible(caller, operation),
    }
    if "row" in asked:
        name = f"row-{number}-{start}"
        page |= {"row": table["rows"][0], "whole": sections.of_row(name, operation, seen).first()}
    elif start:
        page["earlier"] = row_grids.url(operation, number, start=max(0, start - ON_A_PAGE))
    return render(request, "inbox/rows.html", page)
