"""The SDK's server, with our handlers."""

from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError

from gateway import __version__
from gateway.operations import database
from gateway.operations.calls import Json

from . import exchange, tools

Context = ServerRequestContext[Any, Any]
INSTRUCTIONS = (
    "These tools pass through Counterseal, an approval gateway. Reads answer at once. A call that "
    "changes something may answer with status pending and an approval_url: nothing has run yet. "
    "Show the link to the user, then follow it with get_operation. Never resubmit such a call. "
    "Every answer says whether it ran (executed) and what to do next (next)."
)
UNAVAILABLE = "Counterseal's database does not answer. It is safe to repeat the same call later."


async def list_tools(context: Context, _: types.PaginatedRequestParams) -> Json:
    listed = await tools.definitions(exchange.of(context).caller)
    return {"tools": listed, "ttlMs": 0, "cacheScope": "private", "resultType": "complete"}


async def call_tool(context: Context, params: types.CallToolRequestParams) -> Json:
    wants_progress = context.meta is not None and "progress_token" in context.meta
    on_progress = context.session.report_progress if wants_progress else None
    try:
        reply = await tools.call(
            exchange.of(context), params.name, params.arguments or {}, on_progress
        )
    except database.UNAVAILABLE:
        raise MCPError(code=types.INTERNAL_ERROR, message=UNAVAILABLE) from None
    return {**reply, "resultType": "complete"}


def build() -> Server[Any]:
    server: Server[Any] = Server(
        "counterseal",
        version=__version__,
        instructions=INSTRUCTIONS,
        # Otherwise the SDK lists every tool before each call.
        get_tool_input_schema=lambda name: None,
    )
    server.add_request_handler("tools/list", types.PaginatedRequestParams, list_tools)
    server.add_request_handler("tools/call", types.CallToolRequestParams, call_tool)
    return server
