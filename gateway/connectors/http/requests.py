"""From a pinned binding and arguments to the one request that they stand for.

A binding holds `method`, `base`, `path` (a template), `slashes`, `rivals` (templates that its
paths must not spell), `query` (by argument: `name`, `separator`, `deep`) and `media_type`.
That of the raw tool holds `base`, `routes` and `credentials` instead.

Importer 2 adds these where they are needed. A binding without them is sent as it always was.

- `style` in a query parameter, `styles` for path parameters, and `matrix`: see `styles.py`;
- `encoded_slashes`, the path parameters that may hold a slash anywhere;
- `credentials`, names that an exploded object must not set;
- `form` (see `forms.py`), `base64` for a body of bytes, and `media_types` to choose from;
- `limits`, what of the operation cannot be sent, for the review.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import quote, urlencode

from approvals.types import Json

from . import forms, paths, styles
from .paths import BadRequest

METHODS = ("GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE")
FORM = "application/x-www-form-urlencoded"
RAW_TOOL = "request"
MEDIA_TYPE_ARGUMENT = "media_type"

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
    pairs = list(_query(binding.get("query", {}), arguments))
    _refuse_credentials([name for name, _ in pairs], binding)
    target = _with_query(binding["base"] + _path(binding, arguments), pairs)
    return _with_body(binding["method"], target, arguments, binding)


def _path(binding: Json, arguments: Json) -> str:
    template = paths.template(binding["path"], binding.get("slashes", False))
    if missing := [name for name in template.names if arguments.get(name) is None]:
        raise BadRequest(f"{missing[0]} is required")
    values = {}
    for name in template.names:
        value, how = arguments[name], binding.get("styles", {}).get(name)
        if binding.get("matrix") and ";" in styles.as_json(value):
            raise BadRequest(f"{name} holds a semicolon, so it would begin another parameter")
        if how is None:
            values[name] = styles.text(value, name)
        elif how["style"] == "json":
            values[name] = styles.as_json(value)
        else:
            # Each names a resource, so each must be fit to stand in a path alone.
            for item in styles.items(value) if isinstance(value, list) else ():
                paths.check_value(styles.text(item, name), f"an item of {name}")
            values[name] = styles.joined(value, how, name)
    path = template.fill(values, binding.get("rivals", ()), binding.get("encoded_slashes", ()))
    return path.replace("%3B", ";") if binding.get("matrix") else path


def _raw(binding: Json, arguments: Json) -> Request:
    if arguments["method"] not in METHODS:
        raise BadRequest(f"method must be one of {', '.join(METHODS)}")
    segments = paths.split(arguments["path"])
    for segment in segments:
        paths.check_value(segment, "a segment of path")
    path = binding["base"] + paths.join(segments, trailing_slash=arguments["path"].endswith("/"))
    query = arguments.get("query") or {}
    _refuse_credentials(list(query), binding)
    target = _with_query(path, list(_pairs(query)))
    return _with_body(arguments["method"], target, arguments, {"media_type": "application/json"})


def _refuse_credentials(names: list[str], binding: Json) -> None:
    for name in names:
        if name.partition("[")[0].strip().lower() in binding.get("credentials", ()):
            raise BadRequest(f"query.{name} would choose the identity, which is the target's own")


def _query(declared: Json, arguments: Json) -> Iterator[tuple[str, str]]:
    names = {parameter["name"] for parameter in declared.values()}
    for argument, parameter in sorted(declared.items()):
        name, separator, value = (
            parameter["name"],
            parameter.get("separator"),
            arguments.get(argument),
        )
        if "style" in parameter:
            yield from styles.pairs(name, value, parameter, names)
        elif isinstance(value, dict) and parameter.get("deep"):
            yield from _pairs({f"{name}[{key}]": item for key, item in value.items()})
        elif isinstance(value, dict):
            if clash := sorted(names & value.keys() - {name}):
                raise BadRequest(f"{argument}.{clash[0]} is a parameter of its own")
            yield from _pairs(value)
        elif isinstance(value, list) and value and separator:
            items = [styles.text(item, argument) for item in value]
            if any(separator in item for item in items):
                raise BadRequest(f"an item of {argument} holds the separator {separator!r}")
            yield name, separator.join(items)
        else:
            yield from _pairs({name: value})


def _pairs(fields: Json) -> Iterator[tuple[str, str]]:
    for name, value in sorted(fields.items()):
        for item in value if isinstance(value, list) else [value]:
            if item is not None:
                yield name, styles.text(item, name)


def _with_query(path: str, pairs: list[tuple[str, str]]) -> str:
    _refuse_overrides([name for name, _ in pairs])
    return f"{path}?{urlencode(pairs, quote_via=quote)}" if pairs else path


def _with_body(method: str, target: str, arguments: Json, binding: Json) -> Request:
    body, media_type = arguments.get("body"), binding.get("media_type")
    if body is None:
        return Request(method, target)
    if media_type is None or method in ("GET", "HEAD"):
        raise BadRequest("this request takes no body")
    if isinstance(body, dict):
        _refuse_overrides(list(body))
    if choices := binding.get("media_types"):
        media_type = arguments.get(MEDIA_TYPE_ARGUMENT) or media_type
        if media_type not in choices:
            raise BadRequest(f"{MEDIA_TYPE_ARGUMENT} must be one of {', '.join(choices)}")
    if choices or is_json(media_type):
        return Request(method, target, styles.as_json(body).encode(), media_type)
    if "form" in binding:
        parts = forms.parts(binding["form"], body)
        _refuse_overrides([part.name for part in parts])
        if media_type == FORM:
            return Request(method, target, forms.url_encoded(parts), FORM)
        return Request(method, target, *forms.multipart(parts))
    if media_type == FORM:  # as importer 1 pinned it: flat
        if not isinstance(body, dict):
            raise BadRequest("body must be an object of form fields")
        return Request(method, target, urlencode(list(_pairs(body))).encode(), FORM)
    if binding.get("base64"):
        return Request(method, target, forms.decoded(body, "body"), media_type)
    data = styles.text(body, "body").encode()
    return Request(method, target, data, f"{media_type}; charset=utf-8")


def _refuse_overrides(names: list[str]) -> None:
    if override := next(filter(is_override, names), None):
        raise BadRequest(f"{override} would override the method")
