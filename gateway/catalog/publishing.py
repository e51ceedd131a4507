"""A pinned definition as agents see it."""

import copy
import hashlib
import re
from collections.abc import Iterable
from typing import Any

from approvals.places import Place
from approvals.types import Json
from gateway.connectors.base import DERIVED_CONTRACT, HTTP_BINDING
from gateway.connectors.rehearsals import ADDRESS, ASKS

BUILT_IN = ("get_operation", "list_operations", "cancel_operation", "execute_operation")
# Clients add a prefix of their own, and some stop at 60 characters.
MAX_NAME = 48
_NOT_FOR_AGENTS = (DERIVED_CONTRACT, HTTP_BINDING, ASKS, ADDRESS)
OUR_ARGUMENTS: dict[str, Json] = {
    "counterseal_key": {
        "type": "string",
        "maxLength": 200,
        "description": "Optional idempotency key. Keep it the same when you retry; "
        "a new key means that you want the action done again.",
    },
    "counterseal_reason": {
        "type": "string",
        "maxLength": 2000,
        "description": "Optional. Why this is needed, in a sentence for the person who approves.",
    },
}


def name(prefix: str, tool: str) -> str:
    """The same name every time, whatever other tools there are."""
    whole = prefix + tool
    plain = re.sub(r"[^A-Za-z0-9_.-]", "_", whole)
    if plain == whole and 0 < len(whole) <= MAX_NAME:
        return whole
    return f"{plain[: MAX_NAME - 9]}_{hashlib.sha256(ascii(whole).encode()).hexdigest()[:8]}"


def asked_schema(schema: Json, *, optional: Iterable[Place], hidden: Iterable[Place]) -> Json:
    """What an agent may send: defaults make a field optional, injection takes it away."""
    changes = [(place, False) for place in optional] + [(place, True) for place in hidden]
    schema = copy.deepcopy(schema) if changes else schema
    for (*parents, field), hide in changes:
        holder = schema
        for parent in parents:
            inner = holder.get("properties", {}).get(parent)
            holder = inner if isinstance(inner, dict) else {}
        if field in holder.get("required", ()):
            holder["required"].remove(field)
        if hide:
            holder.get("properties", {}).pop(field, None)
    return schema


def definition(pinned: Json, published: str, schema: Json, *, can_write: bool) -> Json:
    schema = {**_without_header_hints(schema), "type": "object"}
    if can_write:
        schema["properties"] = {**schema.get("properties", {}), **OUR_ARGUMENTS}
    shown = {**pinned, "name": published, "inputSchema": schema}
    # One output schema whose root is no object makes older clients drop the whole list.
    if not isinstance(out := shown.get("outputSchema"), dict) or out.get("type") != "object":
        shown.pop("outputSchema", None)
    meta = shown.pop("_meta", None) or {}
    if meta := {k: v for k, v in meta.items() if k not in _NOT_FOR_AGENTS}:
        shown["_meta"] = meta
    return shown


def _without_header_hints(schema: Any) -> Any:
    """We read arguments from the body alone, so clients must not mirror them into headers."""
    if isinstance(schema, list):
        return [_without_header_hints(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: _without_header_hints(value)
        for key, value in schema.items()
        if not (key == "x-mcp-header" and isinstance(value, str))
    }
