"""Resources, prompts and completion, for the targets that relay them."""

from collections.abc import Awaitable

import mcp_types as types
from mcp.shared.exceptions import MCPError

from approvals.types import Json
from gateway.connectors.base import Result
from gateway.operations.checks import permissions
from gateway.operations.intake import reads, relay
from gateway.policy.refusals import Code, Refusal

from .exchange import Exchange

RESOURCE_NOT_FOUND = -32002  # before 2026-07-28
# What one caller may see says nothing of another, and a revocation must not wait for a cache.
UNCACHED = {"ttlMs": 0, "cacheScope": "private"}


async def list_resources(exchange: Exchange, _: types.PaginatedRequestParams) -> Json:
    return {"resources": (await relay.shelf(exchange.caller)).resources(), **UNCACHED}


async def list_templates(exchange: Exchange, _: types.PaginatedRequestParams) -> Json:
    return {"resourceTemplates": (await relay.shelf(exchange.caller)).templates(), **UNCACHED}


async def list_prompts(exchange: Exchange, _: types.PaginatedRequestParams) -> Json:
    return {"prompts": (await relay.shelf(exchange.caller)).prompts(), **UNCACHED}


async def read_resource(exchange: Exchange, params: types.ReadResourceRequestParams) -> Json:
    missing = MCPError(types.INVALID_PARAMS, "Resource not found", {"uri": params.uri})
    reading = relay.read_resource(exchange.caller, params.uri)
    return await _answer(exchange, reading, missing) | UNCACHED


async def get_prompt(exchange: Exchange, params: types.GetPromptRequestParams) -> Json:
    getting = relay.get_prompt(exchange.caller, params.name, params.arguments or {})
    return await _answer(exchange, getting, MCPError(types.INVALID_PARAMS, "Prompt not found"))


async def complete(exchange: Exchange, params: types.CompleteRequestParams) -> Json:
    wanted = {"ref", "argument", "context"}
    asked = params.model_dump(mode="json", by_alias=True, exclude_none=True, include=wanted)
    missing = MCPError(types.INVALID_PARAMS, "Prompt or resource template not found")
    return await _answer(exchange, relay.complete(exchange.caller, asked), missing)


async def _answer(exchange: Exchange, asking: Awaitable[Result], missing: MCPError) -> Json:
    """These methods have no `isError`. What is forbidden looks exactly like what is missing."""
    try:
        result = await asking
    except Refusal as refusal:
        if isinstance(refusal, permissions.MissingScope):
            exchange.missing_scope = refusal.classes
        if refusal.code in (Code.UNKNOWN_TOOL, Code.FORBIDDEN):
            raise missing from None
        code = (
            types.INVALID_PARAMS if refusal.code == Code.INVALID_ARGUMENTS else types.INTERNAL_ERROR
        )
        raise MCPError(code, refusal.reason, {"code": refusal.code}) from None
    except reads.Unanswered as error:
        raise MCPError(types.INTERNAL_ERROR, str(error), {"code": error.code}) from None
    if not result.is_error:
        return result.body
    if result.error_code == RESOURCE_NOT_FOUND:
        raise missing
    if result.error_code == types.INVALID_PARAMS:
        raise MCPError(types.INVALID_PARAMS, result.text, missing.error.data)
    raise MCPError(types.INTERNAL_ERROR, result.text)
