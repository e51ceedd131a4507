"""An operation's path and query parameters as arguments, and the headers that it needs."""

import re
from collections.abc import Collection
from dataclasses import replace

from approvals.types import Json

from ..document import Document, mapping, words
from ..operations import Declared, Operation, Parameter, credential_parameters, read_parameter
from ..paths import template
from ..requests import MEDIA_TYPE_ARGUMENT, is_json, is_override
from . import narrowing
from .shapes import NESTED, Shape

# What Anthropic's API takes as the name of an argument.
_ARGUMENT = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
_OURS = ("body", "counterseal_key", "counterseal_reason")
_SIGNS = str.maketrans({"<": "_lt", ">": "_gt"})
# OpenAPI says that a parameter for one of the first three is ignored.
_SENT_ANYWAY = {"accept", "content-type", "authorization", "content-length", "host", "user-agent"}


def add_path(document: Document, operation: Operation, declared: Declared) -> None:
    """The template is written anew, with the arguments' names and a style's fixed text."""
    text, names = operation.template.text, operation.template.names
    places = {}
    for name, argument in _arguments(names, "path", _OURS).items():
        node = declared.get(("path", name), {"type": "string", "schema": {"type": "string"}})
        parameter, shape = _read(document, name, node | {"required": True})
        prefix, how = _path_style(document, parameter, node, shape)
        places[name] = f"{prefix}{{{argument}}}"
        fit = narrowing.in_path(shape, how)
        operation.path[argument] = replace(parameter, how=how, narrowed=fit.schema)
        note(operation, argument, fit, required=True)
        if prefix.startswith(";"):
            operation.sending["matrix"] = True
    text = re.sub(r"\{([^{}/]+)\}", lambda found: places[found[1]], text)
    operation.template = template(text, operation.template.slashes)


def _path_style(
    document: Document, parameter: Parameter, node: Json, shape: Shape
) -> tuple[str, Json]:
    style, explode = words(node.get("style")), node.get("explode") is True
    prefix = {"label": ".", "matrix": f";{parameter.name}="}.get(style, "")
    if parameter.how or not shape.kinds & NESTED:
        return prefix, parameter.how
    separator = (parameter.separator or ",") if document.swagger else ","
    if explode and style == "matrix" and shape.kinds == {"object"}:
        prefix = ";"
    if explode and prefix:
        separator = prefix
    equals = {"equals": True} if explode and "object" in shape.kinds else {}
    return prefix, {"style": "joined", "separator": separator} | equals


def add_query(document: Document, operation: Operation, declared: Declared) -> None:
    credentials = credential_parameters(document)
    nodes = {name: node for (place, name), node in declared.items() if place == "query" and name}
    for name in [name for name in nodes if is_override(name) or name.lower() in credentials]:
        if nodes.pop(name).get("required") is True and is_override(name):
            operation.unsupported = f"its parameter {name[:80]} would override the method"
    taken = [*_OURS, *operation.path, *([MEDIA_TYPE_ARGUMENT] if operation.bodies else [])]
    for name, argument in _arguments(list(nodes), "query", taken).items():
        parameter, shape = _read(document, name, nodes[name])
        how, fit = parameter.how or style_of(parameter), narrowing.Fit()
        if how["style"] in ("exploded", "joined") and shape.is_plain_scalar:
            how = {}  # Importer 1's binding says all that is needed.
        elif how["style"] in ("exploded", "joined"):
            beside = sorted({*nodes, *credentials} - {name})
            # Without its list, a write could be about everything.
            fit = narrowing.flat(shape, how, beside, filled=operation.method not in ("GET", "HEAD"))
            if "object" not in shape.kinds:
                how = {}
            elif how["style"] == "exploded" and credentials:
                operation.sending["credentials"] = credentials
        if not fit.impossible:
            operation.query[argument] = replace(parameter, how=how, narrowed=fit.schema)
        note(operation, argument, fit, required=parameter.required)


def style_of(parameter: Parameter) -> Json:
    if parameter.deep:
        return {"style": "deep"}
    if parameter.separator:
        return {"style": "joined", "separator": parameter.separator}
    return {"style": "exploded"}


def note(operation: Operation, what: str, fit: narrowing.Fit, *, required: bool) -> None:
    if not fit.impossible:
        operation.limits += [f"{what} {limit}" for limit in fit.limits]
    elif required:
        operation.unsupported = f"OpenAPI defines no encoding for the shape of {what}"
    else:
        operation.limits.append(f"{what}, for whose shape OpenAPI defines no encoding")


def check_headers(operation: Operation, declared: Declared, given: Collection[str]) -> None:
    """`given` are the headers that the target's settings supply, in lower case."""
    needed, optional = [], []
    for (place, name), node in declared.items():
        header = {"header": name, "cookie": "Cookie"}.get(place, "")[:80]
        if not header or header.lower() in {*given, *_SENT_ANYWAY}:
            continue
        if header.lower() == "if-match":
            operation.limits.append("the header If-Match, unless the preview gave an ETag")
        elif node.get("required") is True:
            needed.append(header)
        else:
            optional.append(header)
    if needed:
        names = ", ".join(dict.fromkeys(needed))
        operation.unsupported = f"it needs the header {names}; set that under `headers`"
    if optional:
        names = ", ".join(dict.fromkeys(optional))
        operation.limits.append(f"the header {names}, unless it is set under `headers`")


def _read(document: Document, name: str, node: Json) -> tuple[Parameter, Shape]:
    parameter = read_parameter(document, name, node)
    if not document.swagger and (content := mapping(node.get("content"))):
        kind, media = next(iter(content.items()))
        if is_json(kind.partition(";")[0].strip().lower()):
            schema = mapping(media).get("schema")
            parameter = replace(parameter, schema=schema, how={"style": "json"})
        else:
            parameter = replace(parameter, schema={"type": "string"})
    return parameter, Shape(document, [parameter.schema])


def _arguments(names: list[str], place: str, taken: Collection[str]) -> dict[str, str]:
    """By parameter. One whose own name will do has the first claim to it."""
    found = {name: name for name in names if _ARGUMENT.fullmatch(name) and name not in taken}
    for name in names:
        if name in found:
            continue
        plain = re.sub(r"[^a-zA-Z0-9_.-]+", "_", name.translate(_SIGNS)).strip("_.")[:52] or place
        choices = [plain, f"{place}_{plain}", *(f"{plain}_{n}" for n in range(2, len(names) + 9))]
        found[name] = next(c for c in choices if c not in taken and c not in found.values())
    return {name: found[name] for name in names}
