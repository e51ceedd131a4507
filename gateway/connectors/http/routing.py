"""Which known operation a raw request is, and its arguments as that operation takes them."""

import re
from dataclasses import dataclass
from typing import Any

from approvals.types import Json

from . import paths
from .paths import BadRequest
from .requests import METHODS
from .schemas import types


@dataclass(frozen=True)
class Route:
    tool: str
    values: dict[str, str]


def normalise(binding: Json, arguments: Json) -> tuple[Json, Route | None]:
    """The request in its one spelling, and the operation that it is, if any."""
    if unknown := sorted(arguments.keys() - {"method", "path", "query", "body"}):
        raise BadRequest(f"{unknown[0]} is not an argument; give method, path, query and body")
    method, path, query = (arguments.get(key) for key in ("method", "path", "query"))
    if not isinstance(method, str) or method.upper() not in METHODS:
        raise BadRequest(f"method must be one of {', '.join(METHODS)}")
    if not isinstance(path, str):
        raise BadRequest("path must be text")
    if not isinstance(query, dict | None):
        raise BadRequest("query must be an object")
    method, segments, slash = method.upper(), paths.split(path), path.endswith("/")
    route = _find(binding["routes"], method, segments, slash)
    base = paths.template(binding["base"])
    size = len(base.segments)
    # A path may be given from the host's root, too.
    if not route and size and base.match(segments[:size], exact=False) is not None:
        segments = segments[size:]
        route = _find(binding["routes"], method, segments, slash)
    normal: Json = {"method": method, "path": paths.join(segments, trailing_slash=slash)}
    if query:
        normal["query"] = query
    if arguments.get("body") is not None:
        normal["body"] = arguments["body"]
    return normal, route


def typed_arguments(request: Json, route: Route, binding: Json, schema: Json) -> Json:
    by_name = {parameter["name"]: key for key, parameter in binding.get("query", {}).items()}
    arguments: Json = dict(route.values)
    for name, value in request.get("query", {}).items():
        if name not in by_name:
            raise BadRequest(f"query.{name} is not a parameter of {route.tool}")
        arguments[by_name[name]] = value
    for key, value in arguments.items():
        how = (binding.get("query", {}) | binding.get("styles", {})).get(key, {})
        arguments[key] = typed(value, schema["properties"][key], schema, how.get("separator"))
    # Models send `{}` where they mean no body.
    if "body" in request and (request["body"] != {} or "media_type" in binding):
        arguments["body"] = request["body"]
    return arguments


def _find(routes: list[Any], method: str, segments: list[str], slash: bool) -> Route | None:
    templates = [
        (tool, paths.template(text, slashes))
        for tool, verb, text, slashes in routes
        if verb == method
    ]
    for exact in (True, False):
        found = [
            ((template.rank, template.text.endswith("/") == slash), Route(tool, values))
            for tool, template in templates
            if (values := template.match(segments, exact=exact)) is not None
        ]
        if found:
            top = max(rank for rank, _ in found)
            best, *others = [route for rank, route in found if rank == top]
            if others:
                raise BadRequest("path fits two operations; call the one you mean by its name")
            return best
    return None


def typed(value: Any, schema: Any, root: Json, separator: str | None = None) -> Any:
    """A URL holds only text. What does not convert is left for the schema to refuse."""
    choices = _choices(schema, root)
    kinds = {kind for choice in choices for kind in types(choice)}
    if "array" in kinds and value is not None:
        if not isinstance(value, list):
            value = value.split(separator) if separator and isinstance(value, str) else [value]
        items: Any = next((choice["items"] for choice in choices if "items" in choice), {})
        return [item if isinstance(item, list) else typed(item, items, root) for item in value]
    if not isinstance(value, str) or "string" in kinds:
        return value
    if kinds & {"integer", "number"} and re.fullmatch(r"[+-]?[0-9]{1,15}", value):
        return int(value)
    if "number" in kinds and re.fullmatch(r"[+-]?[0-9]{1,15}\.[0-9]{1,15}", value):
        return float(value)
    if "boolean" in kinds and value in ("true", "false"):
        return value == "true"
    return value


def field_of(schema: Any, name: str, root: Json) -> Json:
    listed = [choice.get("properties", {}) for choice in _choices(schema, root)]
    return {"anyOf": [properties[name] for properties in listed if name in properties]}


def _choices(schema: Any, root: Json) -> list[Json]:
    """A schema, and those that it refers to or is made of."""
    found: list[Json] = []
    waiting = [schema]
    while waiting and len(found) < 64:
        if isinstance(node := waiting.pop(), dict):
            found.append(node)
            waiting += [*node.get("anyOf", ()), *node.get("oneOf", ()), *node.get("allOf", ())]
            if "$ref" in node:
                waiting.append(root["$defs"][node["$ref"].rpartition("/")[2]])
    return found
