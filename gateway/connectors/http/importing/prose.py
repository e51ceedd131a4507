"""A hidden tool needs its schemas, but not the words in them."""

import re
from typing import Any

from approvals.types import Json
from gateway.connectors.base import DERIVED_CONTRACT

_SENTENCE_END = re.compile(r"(?<=[a-z]{2}\.)\s|\n")
_VALUES = ("const", "default", "enum")
_BY_NAME = ("properties", "patternProperties")


def without_hidden_prose(tools: list[Json]) -> list[Json]:
    """Each tool has its own copy of what it shares. In Kubernetes' that is mostly words."""
    done: dict[int, Any] = {}

    def terse(tool: Json) -> Json:
        if tool["_meta"].get(DERIVED_CONTRACT, {}).get("expose", True):
            return tool
        schema = dict(tool["inputSchema"])
        schema["properties"] = {name: _short(each) for name, each in schema["properties"].items()}
        if named := schema.get("$defs"):
            done.update({id(e): _terse(e) for e in named.values() if id(e) not in done})
            schema["$defs"] = {name: done[id(each)] for name, each in named.items()}
        return tool | {"inputSchema": schema}

    return [terse(tool) for tool in tools]


def _short(argument: Json) -> Json:
    """Its first sentence stays, for a tool that a contract exposes after all."""
    if "description" not in argument:
        return argument
    first = _SENTENCE_END.split(argument["description"], maxsplit=1)[0]
    return {**_terse(argument), "description": first}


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
