"""Replies as the target gave them.

The SDK would drop every field that it does not know, and fail a whole list for one bad entry.
"""

import logging

from mcp_types.methods import validate_server_result
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from approvals.types import Json
from gateway.catalog import validity

LISTS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}
_SERVER_INFO = "io.modelcontextprotocol/serverInfo"
_ONLY_MODERN = ("resultType", "ttlMs", "cacheScope")

log = logging.getLogger(__name__)


def for_the_wire(method: str, version: str, reply: Json, server_info: Json) -> Json:
    if version in MODERN_PROTOCOL_VERSIONS:
        meta = {**(reply.get("_meta") or {}), _SERVER_INFO: server_info}
        reply = {"resultType": "complete", **reply, "_meta": meta}
    else:
        reply = {key: value for key, value in reply.items() if key not in _ONLY_MODERN}
        if not isinstance(reply.get("structuredContent", {}), dict):
            del reply["structuredContent"]  # older clients take nothing but an object
    return _without_malformed(method, version, reply) if method in LISTS else reply


def _without_malformed(method: str, version: str, reply: Json) -> Json:
    """Clients refuse a list for one malformed entry, so one target could hide all the others."""
    if _is_valid(method, version, reply):
        return reply
    key, kept = LISTS[method], []
    for entry in reply[key]:
        if _is_valid(method, version, {**reply, key: [entry]}):
            kept.append(entry)
        else:
            log.warning("%s omits %.100r: it is not valid MCP.", method, entry.get("name"))
    return {**reply, key: kept}


def _is_valid(method: str, version: str, reply: Json) -> bool:
    try:
        validate_server_result(method, version, reply)
    except ValidationError:
        return False
    return not validity.too_deep(reply)
