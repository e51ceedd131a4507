"""The gate's first step for HTTP targets: a raw request becomes the operation that it is.

After this step there is no raw path for a known operation. It has that tool's class, resource,
defaults, schema and rules because it is a call of that tool.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from approvals.types import Json
from gateway.connectors.http import requests, routing
from gateway.connectors.http.paths import BadRequest
from gateway.operations.call.incoming import Call
from gateway.operations.checks import permissions
from gateway.policy.refusals import Code, Refusal, forbidden


def follow(call: Call, arguments: Json) -> Json:
    """Also refuses the arguments of a typed tool that would make it another request."""
    arguments = resolve(call, arguments)
    check(call, arguments)
    return arguments


def resolve(call: Call, arguments: Json) -> Json:
    with _refusing():
        return _become_known(call, arguments) if call.tool.is_raw else arguments


def check(call: Call, arguments: Json) -> None:
    if call.tool.binding:
        with _refusing():
            requests.check(call.tool.binding, arguments)


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except BadRequest as error:
        raise Refusal(Code.INVALID_ARGUMENTS, f"{error}.") from None


def _become_known(call: Call, arguments: Json) -> Json:
    request, route = routing.normalise(call.tool.binding, arguments)
    tool = call.book.tool(call.tool.target, route.tool) if route else None
    if tool:
        call.tool = tool
    # Before the input check, whose messages would describe the tool.
    if not permissions.may_call(call.caller, call.book, call.tool):
        raise forbidden()
    if route is None:
        return request
    if tool is None or tool.disabled:
        raise Refusal(
            Code.UNKNOWN_TOOL, f"This request is {route.tool}, which is not being served."
        )
    return routing.typed_arguments(request, route, tool.binding, tool.definition["inputSchema"])
