"""A hidden tool needs its schemas, but not the words in them."""

from typing import Any

from approvals.types import Json
from gateway.connectors.base import DERIVED_CONTRACT

_VALUES = ("const", "default", "enum")
_BY_NAME = ("properties", "patternProperties")


def without_hidden_prose(tools: list[Json]) -> list[Json]:
    """Each tool has its own copy of the named schemas. In Kubernetes' they are mostly words."""
    done: dict[int, Any] = {}

    def terse(tool: Json) -> Json:
        named = tool["inputSchema"].get("$defs")
        if not named or tool["_meta"].get(DERIVED_CONTRACT, {}).get("expose", True):
            return tool
        for schema in named.values():
            if id(schema) not in done:
                done[id(schema)] = _terse(schema)
        named = {name: done[id(schema)] for name, schema in named.items()}
        return tool | {"inputSchema": tool["inputSchema"] | {"$defs": named}}

    return [terse(tool) for tool in tools]


def _terse(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_terse(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    kept = {}
    for key, value in schema.items():
        if key in _BY_NAME:
            kept[key] = {name: _terse(each) for name, each in value.items()}
        elif key not in ("description", "title"):
            kept[key] = value if key in _VALUES else _terse(value)
    return kept
