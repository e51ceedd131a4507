"""The gate's first step for HTTP targets: a raw request becomes the operation that it is.

After this step there is no raw path for a known operation. It has that tool's class, resource,
defaults, schema and rules because it is a call of that tool.
"""

from gateway.catalog.tools import Tool
from gateway.connectors.base import HTTP_BINDING, Json
from gateway.connectors.http import requests, routing
from gateway.connectors.http.paths import BadRequest
from gateway.policy.refusals import Refusal, forbidden

from . import permissions
from .calls import Call


def follow(call: Call, arguments: Json) -> Json:
    """Also refuses the arguments of a typed tool that would make it another request."""
    if call.tool.settings.kind != "http":
        return arguments
    try:
        if "routes" in _binding(call.tool):
            arguments = _become_known(call, arguments)
        requests.check(_binding(call.tool), arguments)
    except BadRequest as error:
        raise Refusal("invalid_arguments", f"{error}.") from None
    return arguments


def _become_known(call: Call, arguments: Json) -> Json:
    request, route = routing.normalise(_binding(call.tool), arguments)
    tool = call.book.tool(call.tool.target, route.tool) if route else None
    if tool:
        call.tool = tool
    # Before the input check, whose messages would describe the tool.
    if not permissions.may_call(call.caller, call.book, call.tool):
        raise forbidden()
    if route is None:
        return request
    if tool is None or tool.disabled:
        raise Refusal("unknown_tool", f"This request is {route.tool}, which is not being served.")
    return routing.typed_arguments(request, route, _binding(tool), tool.definition["inputSchema"])


def _binding(tool: Tool) -> Json:
    binding: Json = tool.definition["_meta"][HTTP_BINDING]
    return binding
