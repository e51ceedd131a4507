"""The SDK's server, with our handlers."""

from collections.abc import Awaitable, Callable
from typing import Any

import mcp_types as types
from django.conf import settings
from mcp import Method
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from approvals.types import Json
from gateway import __version__
from gateway.operations.process import outages

from . import exchange, introduction, keys, relay, tasks, tools, whole
from .exchange import Exchange

Context = ServerRequestContext[Any, Any]
Handler = Callable[[Context, Any], Awaitable[Any]]

UNAVAILABLE = outages.Outage.DATABASE_UNAVAILABLE.advice
_INFO = {"name": "counterseal", "version": __version__}


async def list_tools(context: Context, _: types.PaginatedRequestParams) -> Json:
    current = exchange.of(context)
    listed = await tools.definitions(current.caller, held_as_result=current.held_as_result)
    return {"tools": listed, **relay.UNCACHED}


async def call_tool(context: Context, params: types.CallToolRequestParams) -> Json:
    wants_progress = context.meta is not None and "progress_token" in context.meta
    on_progress = context.session.report_progress if wants_progress else None
    current = exchange.of(context)
    key = keys.sent_with(context.params)
    reply = await tools.call(current, params.name, params.arguments or {}, on_progress, key)
    return await tasks.instead_of(current, params.name, reply) if _takes_tasks(context) else reply


def _plain(handler: Callable[[Exchange, Any], Awaitable[Json]]) -> Handler:
    return lambda context, params: handler(exchange.of(context), params)


def _for_tasks(handler: Callable[[Exchange, Any], Awaitable[Json]]) -> Handler:
    async def checked(context: Context, params: Any) -> Json:
        if context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            raise MCPError(types.METHOD_NOT_FOUND, "Method not found", context.method)
        if not _takes_tasks(context):
            needed: Json = {"requiredCapabilities": {"extensions": {tasks.EXTENSION: {}}}}
            message = "Declare the tasks extension to use this method."
            raise MCPError(types.MISSING_REQUIRED_CLIENT_CAPABILITY, message, needed)
        return await handler(exchange.of(context), params)

    return checked


def _takes_tasks(context: Context) -> bool:
    declared = context.session.client_capabilities
    modern = context.protocol_version in MODERN_PROTOCOL_VERSIONS
    return modern and declared is not None and tasks.EXTENSION in (declared.extensions or {})


_HANDLERS: dict[str, tuple[type[types.RequestParams], Handler]] = {
    "tools/list": (types.PaginatedRequestParams, list_tools),
    "tools/call": (types.CallToolRequestParams, call_tool),
    "resources/list": (types.PaginatedRequestParams, _plain(relay.list_resources)),
    "resources/templates/list": (types.PaginatedRequestParams, _plain(relay.list_templates)),
    "resources/read": (types.ReadResourceRequestParams, _plain(relay.read_resource)),
    "prompts/list": (types.PaginatedRequestParams, _plain(relay.list_prompts)),
    "prompts/get": (types.GetPromptRequestParams, _plain(relay.get_prompt)),
    "completion/complete": (types.CompleteRequestParams, _plain(relay.complete)),
    keys.FIND: (keys.FindParams, _plain(keys.find)),
}
_TASK_HANDLERS = {
    "tasks/get": tasks.get,
    "tasks/update": tasks.update,
    "tasks/cancel": tasks.cancel,
}


async def _serve(ctx: Context, call_next: CallNext) -> HandlerResult:
    """Middleware, since only there can a reply leave without being reshaped by the SDK."""
    try:
        if ctx.method in _HANDLERS and ctx.request_id is not None:
            kind, handler = _HANDLERS[ctx.method]
            reply = await handler(ctx, kind.model_validate(ctx.params or {}, by_name=False))
            return whole.for_the_wire(ctx.method, ctx.protocol_version, reply, _INFO)
        result = await call_next(ctx)
        if ctx.method in ("initialize", "server/discover") and isinstance(result, dict):
            return await introduction.fitted(exchange.of(ctx).caller, result)
        return result
    except Exception as error:
        if (outage := outages.behind(error)) is None:
            raise
        exchange.of(ctx).outage = (outage, ctx.request_id)
        # The client sees this only in a stream that has begun, and so has its status already.
        raise MCPError(types.INTERNAL_ERROR, outage.advice, {"code": outage}) from None


def build() -> Server[Any]:
    server: Server[Any] = Server(
        _INFO["name"],
        version=__version__,
        # Otherwise the SDK lists every tool before each call.
        get_tool_input_schema=lambda name: None,
    )
    if not settings.OBSERVABILITY.otel_endpoint:
        server.middleware.clear()  # The SDK's spans cost time even when nobody collects them.
    server.middleware.append(_serve)
    # The SDK derives our capabilities from these.
    for method, (kind, handler) in _HANDLERS.items():
        server.add_request_handler(method, kind, handler)
    server.extensions[tasks.EXTENSION] = {}
    for method, for_task in _TASK_HANDLERS.items():
        declared = Method(method, tasks.TaskParams, types.Result, name_param="taskId")
        server.add_method(declared, _for_tasks(for_task))
    return server
