"""One spelling for schemas that say the same. It is only compared, never stored or published."""

import json
from typing import Any

from approvals.types import Json

_ONE_SCHEMA = {"additionalItems", "additionalProperties", "contains", "contentSchema", "else", "if"}
_ONE_SCHEMA |= {
    "items",
    "not",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
}
_SCHEMAS_BY_NAME = {"$defs", "definitions", "dependentSchemas", "patternProperties", "properties"}
_BRANCHES = ("allOf", "anyOf", "oneOf")
_SETS = {"enum", "examples", "required", "type"}
# As JSON text, in which `false` is not 0.
_SAME_AS_LEFT_OUT = {
    **dict.fromkeys([*_SCHEMAS_BY_NAME, "dependentRequired"], "{}"),
    **dict.fromkeys(["minItems", "minLength", "minProperties"], "0"),
    **dict.fromkeys(["deprecated", "readOnly", "uniqueItems", "writeOnly"], "false"),
    **dict.fromkeys(["additionalProperties", "items", "propertyNames"], "{}"),
    "required": "[]",
}


def of(tool: Json) -> str:
    schemas = {key: tool[key] for key in ("inputSchema", "outputSchema") if key in tool}
    return _text(tool | {key: _plain(schema) for key, schema in schemas.items()})


def _plain(root: Any) -> Any:
    whole = json.dumps(root)
    # A reference can name a branch by its position.
    ordered = any(f"/{keyword}/" in whole for keyword in _BRANCHES)
    # Beside `unevaluated…`, a keyword that accepts anything still counts as having looked.
    kept = {"additionalProperties", "items"} if '"unevaluated' in whole else set()

    def schema(node: Any) -> Any:
        if not isinstance(node, dict):
            return {} if node is True else node
        plain = {key: keyword(key, value) for key, value in node.items() if key != "$comment"}
        idle = (plain.keys() & _SAME_AS_LEFT_OUT.keys()) - kept
        left_out = {key for key in idle if _text(plain[key]) == _SAME_AS_LEFT_OUT[key]}
        return {key: value for key, value in plain.items() if key not in left_out}

    def keyword(key: str, value: Any) -> Any:
        if key in _SCHEMAS_BY_NAME and isinstance(value, dict):
            return {name: schema(each) for name, each in value.items()}
        if key == "dependentRequired" and isinstance(value, dict):
            return {name: keyword("required", each) for name, each in value.items()}
        if key == "type" and isinstance(value, str):
            return keyword(key, [value])
        if not isinstance(value, list):
            return schema(value) if key in _ONE_SCHEMA else _data(value)
        if key in _SETS:
            return sorted({_text(_data(each)) for each in value})
        if key in _BRANCHES and not ordered:
            return sorted(map(schema, value), key=_text)
        if key in (*_BRANCHES, "items", "prefixItems"):
            return list(map(schema, value))
        return _data(value)

    return schema(root)


def _data(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _data(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_data, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _text(value: Any) -> str:
    return json.dumps(value, sort_keys=True)
