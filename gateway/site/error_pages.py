"""Django's last resort. It also gets what a middleware raises, and what the REST API leaves."""

import sys

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views import defaults

from gateway.operations.process import outages


def server_error(request: HttpRequest) -> HttpResponse:
    error = sys.exception()
    if (outage := outages.behind(error)) is None:
        return defaults.server_error(request)
    outages.remember(error)
    headers = {**outages.RETRY_AFTER, "Cache-Control": "no-store"}
    preferred = request.get_preferred_type(["text/html", "application/json"])
    if request.path.startswith("/api/") or preferred == "application/json":
        return JsonResponse({"code": outage, "reason": outage.reason}, status=503, headers=headers)
    # Without the request, whose user and messages would need the database.
    page = render_to_string("503.html", {"reason": outage.reason})
    return HttpResponse(page, status=503, headers=headers)
