"""From a pinned binding and arguments to the one request that they stand for.

A binding holds `method`, `base`, `path` (a template), `slashes`, `rivals` (templates that its
paths must not spell), `query` (by argument: `name`, `separator`, `deep`) and `media_type`.
That of the raw tool holds `base`, `routes` and `credentials` instead.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

from approvals.types import Json

from . import paths
from .paths import BadRequest

METHODS = ("GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE")
FORM = "application/x-www-form-urlencoded"
RAW_TOOL = "request"

# Frameworks take these in a query or a body as the real method. PHP reads `.` and ` ` as `_`.
_OVERRIDE = re.compile(
    r"[_.$ ]+method|[_$]*(x[-_])?(http[-_]?method([-_]?override)?|method[-_]?override)"
)


@dataclass(frozen=True)
class Request:
    method: str
    target: str  # path and query, encoded
    body: bytes | None = None
    media_type: str | None = None

    @property
    def path(self) -> str:
        return self.target.partition("?")[0].rstrip("/")


def is_json(media_type: str) -> bool:
    return bool(re.fullmatch(r"application/([a-z0-9.-]+\+)?json", media_type))


def is_override(name: str) -> bool:
    return bool(_OVERRIDE.fullmatch(name.partition("[")[0].lower()))


def check(binding: Json, arguments: Json) -> None:
    """Refuses what `build` would, of arguments to which defaults may yet be added."""
    if "composite" in binding or "reads" in binding:
        return
    names = paths.template(binding.get("path", "")).names
    build(binding, arguments | {name: "0" for name in names if arguments.get(name) is None})


def build(binding: Json, arguments: Json) -> Request:
    if reason := binding.get("unsupported"):
        raise BadRequest(f"this operation cannot be sent: {reason}")
    if "routes" in binding:
        return _raw(binding, arguments)
    template = paths.template(binding["path"], binding.get("slashes", False))
    if missing := [name for name in template.names if arguments.get(name) is None]:
        raise BadRequest(f"{missing[0]} is required")
    values = {name: _text(arguments[name], name) for name in template.names}
    path = binding["base"] + template.fill(values, binding.get("rivals", ()))
    target = _with_query(path, list(_query(binding.get("query", {}), arguments)))
    return _with_body(binding["method"], target, arguments, binding.get("media_type"))


def _raw(binding: Json, arguments: Json) -> Request:
    if arguments["method"] not in METHODS:
        raise BadRequest(f"method must be one of {', '.join(METHODS)}")
    segments = paths.split(arguments["path"])
    for segment in segments:
        paths.check_value(segment, "a segment of path")
    path = binding["base"] + paths.join(segments, trailing_slash=arguments["path"].endswith("/"))
    query = arguments.get("query") or {}
    for name in query:
        if name.partition("[")[0].strip().lower() in binding["credentials"]:
            raise BadRequest(f"query.{name} would choose the identity, which is the target's own")
    target = _with_query(path, list(_pairs(query)))
    return _with_body(arguments["method"], target, arguments, "application/json")


def _query(declared: Json, arguments: Json) -> Iterator[tuple[str, str]]:
    names = {parameter["name"] for parameter in declared.values()}
    for argument, parameter in sorted(declared.items()):
        name, separator, value = (
            parameter["name"],
            parameter.get("separator"),
            arguments.get(argument),
        )
        if isinstance(value, dict) and parameter.get("deep"):
            yield from _pairs({f"{name}[{key}]": item for key, item in value.items()})
        elif isinstance(value, dict):
            if clash := sorted(names & value.keys() - {name}):
                raise BadRequest(f"{argument}.{clash[0]} is a parameter of its own")
            yield from _pairs(value)
        elif isinstance(value, list) and value and separator:
            items = [_text(item, argument) for item in value]
            if any(separator in item for item in items):
                raise BadRequest(f"an item of {argument} holds the separator {separator!r}")
            yield name, separator.join(items)
        else:
            yield from _pairs({name: value})


def _pairs(fields: Json) -> Iterator[tuple[str, str]]:
    for name, value in sorted(fields.items()):
        for item in value if isinstance(value, list) else [value]:
            if item is not None:
                yield name, _text(item, name)


def _text(value: Any, what: str) -> str:
    if isinstance(value, dict | list):
        raise BadRequest(f"{what} must be text, a number, true or false")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value)


def _with_query(path: str, pairs: list[tuple[str, str]]) -> str:
    _refuse_overrides([name for name, _ in pairs])
    return f"{path}?{urlencode(pairs, quote_via=quote)}" if pairs else path


def _with_body(method: str, target: str, arguments: Json, media_type: str | None) -> Request:
    body = arguments.get("body")
    if body is None:
        return Request(method, target)
    if media_type is None or method in ("GET", "HEAD"):
        raise BadRequest("this request takes no body")
    if isinstance(body, dict):
        _refuse_overrides(list(body))
    if is_json(media_type):
        data = json.dumps(body, ensure_ascii=False, separators=(",", ":"))
    elif media_type == FORM:
        if not isinstance(body, dict):
            raise BadRequest("body must be an object of form fields")
        data = urlencode(list(_pairs(body)))
    else:
        data, media_type = _text(body, "body"), f"{media_type}; charset=utf-8"
    return Request(method, target, data.encode(), media_type)


def _refuse_overrides(names: list[str]) -> None:
    if override := next(filter(is_override, names), None):
        raise BadRequest(f"{override} would override the method")
