"""Fields that an expression reads and that no call has. Where we cannot know, nothing is said."""

import difflib
from collections.abc import Collection, Iterable
from typing import Any

from gateway.catalog.tools import Tool
from gateway.config.cel_tree import Reference

_ANSWER = ("json", "text", "is_error", "status", "headers")
# The variables whose fields are the same for every call.
FIELDS = {
    "amount": ("minor", "currency"),
    "effect": ("rows", "tables"),
    "operator": ("name", "groups"),
    "agent": ("name",),
    "operation": ("id",),
    "result": _ANSWER,
    "reply": _ANSWER,
}
_OPENING = ("$ref", "allOf", "anyOf", "oneOf", "then", "else", "dependentSchemas")
_ALLOWING = ("additionalProperties", "unevaluatedProperties", "patternProperties")


def unknown_field(reference: Reference) -> str:
    """Why a field of one of our own variables does not exist, or nothing."""
    variable, *fields = reference
    if variable not in FIELDS or len(fields) != 1 or fields[0] in FIELDS[variable]:
        return ""
    return f"`{variable}` has no field {fields[0]!r}{nearest(fields[0], FIELDS[variable])}"


def listed_fields(schema: Any) -> Collection[str] | None:
    """All the fields of an object, or None if its schema leaves room for others."""
    if not isinstance(schema, dict) or not isinstance(schema.get("properties"), dict):
        return None
    allows_others = any(schema.get(key, False) is not False for key in _ALLOWING)
    return None if allows_others or any(key in schema for key in _OPENING) else schema["properties"]


def beside(schema: Any, fields: Reference) -> Collection[str] | None:
    """The fields that stand where the last of these would, if the schema lists them all."""
    for field in fields[:-1]:
        if field not in (listed_fields(schema) or ()):
            return None
        schema = schema["properties"][field]
    listed = listed_fields(schema)
    # Below the top, `properties: {}` is how generators write "any object".
    return listed if listed or len(fields) == 1 else None


def arguments_beside(tool: Tool, fields: Reference) -> Collection[str] | None:
    """As `beside`. The contract can set arguments that the schema does not list."""
    listed = beside(tool.definition.get("inputSchema"), fields)
    if listed is None or tool.disabled:
        return None
    depth, places = len(fields) - 1, [*tool.defaults, *tool.injections]
    if any(place == fields[: len(place)] for place in places):
        return None
    return {*listed, *(p[depth] for p in places if len(p) > depth and p[:depth] == fields[:-1])}


def no_table(name: str) -> str:
    """Why this name or glob can match no table, or nothing."""
    if "." in name or (any(mark in name for mark in "*?[") and "/" not in name):
        return ""
    meant = name.replace("/", ".") if "/" in name else f"public.{name}"
    return f"a table is named with its schema, like {meant!r}"


def nearest(name: str, known: Iterable[str]) -> str:
    near = difflib.get_close_matches(name, list(known), n=1)
    return f"; did you mean `{near[0]}`?" if near else ""
