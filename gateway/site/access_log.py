"""A line for each request, and its id in the reply."""

import logging
import time
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from starlette.types import Message, Scope, Send

from gateway.operations.process import request_id

logger = logging.getLogger("gateway.access")
ROUTE = "counterseal.route"
_PROBES = ("/healthz", "/readyz", "/metrics")


def logged(scope: Scope, send: Send) -> Send:
    current, began = request_id.begin(), time.perf_counter()
    status = 0

    async def sender(message: Message) -> None:
        nonlocal status
        if message["type"] == "http.response.start":
            status = message["status"]
            headers = [*message.get("headers", ()), (b"x-request-id", current.encode())]
            message = {**message, "headers": headers}
        await send(message)
        last = message["type"] == "http.response.body" and not message.get("more_body")
        if last and scope["path"] not in _PROBES and logger.isEnabledFor(logging.INFO):
            # The route, never the path: an invitation's is a secret.
            fields = {"method": scope["method"], "route": scope.get(ROUTE), "status": status}
            fields["ms"] = round((time.perf_counter() - began) * 1000, 1)
            # Made directly, to spare every call the search for its own place in the source.
            extra = {"fields": fields}
            logger.handle(
                logger.makeRecord(
                    logger.name, logging.INFO, "", 0, "request", (), None, extra=extra
                )
            )

    return sender


def note_route(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if request.resolver_match and hasattr(request, "scope"):
            request.scope[ROUTE] = "/" + request.resolver_match.route
        return response

    return middleware
