"""The operations of a document, in one form for all three versions.

`read` is importer 1's, and must keep giving what it gave. Importer 2 starts from `outline`.
"""

import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from approvals.types import Json

from .document import BadDocument, Document, mapping, sequence, words
from .paths import BadRequest, Template, template
from .requests import FORM, METHODS, is_json, is_override

MAX_OPERATIONS = 3000

_PLACES = ("path", "query", "header", "cookie", "body", "formData")
_SEPARATORS = {"csv": ",", "ssv": " ", "tsv": "\t", "pipes": "|", "multi": None}
_STYLES = {"spaceDelimited": " ", "pipeDelimited": "|"}

Declared = dict[tuple[str, str], Json]  # an operation's parameters, by place and name


@dataclass(frozen=True)
class Parameter:
    name: str
    schema: Any
    description: str = ""
    required: bool = False
    separator: str | None = None  # between the items of a list; None repeats the name
    deep: bool = False  # an object is sent as name[key]=value
    how: Json = field(default_factory=dict)  # a style of `styles.py`, where those two fall short
    narrowed: Json = field(default_factory=dict)  # what that style asks of a value


@dataclass
class Operation:
    name: str
    method: str
    template: Template
    summary: str
    description: str
    path: dict[str, Parameter] = field(default_factory=dict)
    query: dict[str, Parameter] = field(default_factory=dict)  # by argument
    body: Parameter | None = None
    media_type: str | None = None
    reply: Any = None  # the schema of a successful reply, where one is given
    replies_empty: bool = False
    replies_created: bool = False
    unsupported: str | None = None
    # Only importer 2 fills these in.
    bodies: Json = field(default_factory=dict)  # schemas by media type, where there is a choice
    sending: Json = field(default_factory=dict)  # further keys of its binding
    limits: list[str] = field(default_factory=list)  # what of it cannot be sent
    shared_name: str = ""  # the operationId that it gave up
    opens_channel: bool = False

    @property
    def arguments(self) -> dict[str, Parameter]:
        return self.path | self.query | ({"body": self.body} if self.body else {})


def read(document: Document, path_slashes: Collection[str] = ()) -> list[Operation]:
    found: dict[str, Operation] = {}
    for path, item, method in listed(document):
        try:
            operation = _operation(document, path, item, method, path_slashes)
        except (BadDocument, BadRequest) as error:
            raise BadDocument(f"{method} {path[:200]}: {error}") from None
        if other := found.get(operation.name):
            raise BadDocument(
                f"{method} {path} and {other.method} {other.template.text} are both named "
                f"{operation.name!r}; give each its own operationId"
            )
        found[operation.name] = operation
        if len(found) > MAX_OPERATIONS:
            raise BadDocument(f"it has over {MAX_OPERATIONS} operations; keep the paths you need")
    if not found:
        raise BadDocument("it has no operations under `paths`")
    return list(found.values())


def credential_parameters(document: Document) -> list[str]:
    """Query parameters that say who is calling, such as Gitea's `sudo`."""
    root = document.root
    schemes = root.get("securityDefinitions") or mapping(root.get("components")).get(
        "securitySchemes"
    )
    followed = map(document.follow, mapping(schemes).values())
    return sorted({words(s.get("name")).lower() for s in followed if s.get("in") == "query"})


def listed(document: Document) -> Iterator[tuple[str, Json, str]]:
    for path, node in mapping(document.root.get("paths")).items():
        if path.startswith("x-"):
            continue
        item = document.follow(node)
        yield from ((path, item, key.upper()) for key in item if key.upper() in METHODS)


def _operation(
    document: Document, path: str, item: Json, method: str, path_slashes: Collection[str]
) -> Operation:
    operation, node, declared = outline(document, path, item, method, path_slashes)
    if "body" in operation.template.names:
        raise BadDocument("a path parameter is named `body`")
    _add_parameters(document, operation, declared)
    if document.swagger:
        _add_swagger_body(document, operation, node, declared)
    else:
        _add_body(operation, document.follow(node.get("requestBody")))
    add_reply(document, operation, mapping(node.get("responses")))
    return operation


def name_for(operation_id: str, method: str, path: str) -> str:
    name = operation_id or method.lower() + re.sub(r"\{", "by_", path)
    plain = re.sub(r"[^\w.-]+", "_", unicodedata.normalize("NFKC", name))
    return plain.strip("_")[:128] or method.lower()


def outline(
    document: Document, path: str, item: Json, method: str, path_slashes: Collection[str]
) -> tuple[Operation, Json, Declared]:
    """An operation without its inputs and its reply; its node; and its parameters."""
    node = mapping(item.get(method.lower(), item.get(method)))
    text = "/" + re.split(r"[?#]", path)[0].removeprefix("/")
    route = template(text, template(text).last_name in path_slashes)
    if len(set(route.names)) < len(route.names):
        raise BadDocument("a path parameter is named twice")
    operation = Operation(
        name=name_for(words(node.get("operationId")), method, path),
        method=method,
        template=route,
        summary=words(node.get("summary")),
        description=words(node.get("description")),
        unsupported="its path holds a query" if "?" in path else None,
    )
    nodes = [*sequence(item.get("parameters")), *sequence(node.get("parameters"))]
    declared = {(words(p.get("in")), words(p.get("name"))): p for p in map(document.follow, nodes)}
    for place, parameter in declared:
        if place not in _PLACES:
            known = ", ".join(_PLACES)
            raise BadDocument(
                f"parameter {parameter[:80]!r} is in {place[:80]!r}, not one of {known}"
            )
    return operation, node, declared


def _add_parameters(document: Document, operation: Operation, declared: Declared) -> None:
    for name in operation.template.names:
        node = declared.get(("path", name), {"type": "string", "schema": {"type": "string"}})
        operation.path[name] = read_parameter(document, name, node | {"required": True})
    credentials = credential_parameters(document)
    for (place, name), node in declared.items():
        if place == "query" and name and not is_override(name) and name.lower() not in credentials:
            argument = name
            while argument in (*operation.path, *operation.query, "body"):
                argument = f"query_{argument}"
            operation.query[argument] = read_parameter(document, name, node)


def read_parameter(document: Document, name: str, node: Json) -> Parameter:
    style = words(node.get("style")) or "form"
    schema: Any
    if document.swagger:
        schema, separator = node, _SEPARATORS.get(words(node.get("collectionFormat")), ",")
    else:
        explode = node.get("explode", style == "form")
        schema, separator = node.get("schema"), None if explode else _STYLES.get(style, ",")
    required, description = node.get("required") is True, words(node.get("description"))
    return Parameter(name, schema, description, required, separator, style == "deepObject")


def _add_swagger_body(
    document: Document, operation: Operation, node: Json, declared: Declared
) -> None:
    consumes = sequence(node.get("consumes") or document.root.get("consumes"))
    form = {name: field for (place, name), field in declared.items() if place == "formData"}
    body = next((field for (place, _), field in declared.items() if place == "body"), None)
    if body is not None:
        kinds = [words(kind) for kind in consumes] or ["application/json"]
        content = {kind: {"schema": body.get("schema")} for kind in kinds}
        _add_body(operation, body | {"content": content})
    elif form:
        required = [name for name, field in form.items() if field.get("required") is True]
        schema = {"type": "object", "properties": form, "required": required}
        upload = any(field.get("type") == "file" for field in form.values())
        upload |= "multipart/form-data" in consumes and FORM not in consumes
        content = {"multipart/form-data" if upload else FORM: {"schema": schema}}
        _add_body(operation, {"required": bool(required), "content": content})


def _add_body(operation: Operation, node: Json) -> None:
    content = _by_media_type(node)
    if not content or operation.method in ("GET", "HEAD"):
        return
    # A merge patch says what the fields become, which can be checked; a JSON patch does not.
    kinds = sorted(filter(is_json, content), key=lambda kind: ("json-patch" in kind, len(kind)))
    kinds += [kind for kind in content if kind == FORM]
    kinds += [kind for kind in content if re.fullmatch(r"text/[a-z0-9.+-]+", kind)]
    if not kinds:
        operation.unsupported = f"its body is {next(iter(content))[:80]}, not JSON, a form or text"
        return
    operation.media_type = kinds[0]
    schema = {"type": "string"} if kinds[0].startswith("text/") else content[kinds[0]]
    description, required = words(node.get("description")), node.get("required") is True
    operation.body = Parameter("body", schema, description, required)


def add_reply(document: Document, operation: Operation, responses: Json) -> None:
    successes = {code: node for code, node in responses.items() if code.startswith("2")}
    operation.replies_empty = list(successes) == ["204"]
    operation.replies_created = "201" in successes
    for node in map(document.follow, successes.values()):
        schemas = [schema for kind, schema in _by_media_type(node).items() if is_json(kind)]
        operation.reply = operation.reply or node.get("schema") or next(iter(schemas), None)


def _by_media_type(node: Json) -> Json:
    found = {}
    for kind, media in mapping(node.get("content")).items():
        bare = kind.partition(";")[0].strip().lower()
        found["application/json" if bare == "*/*" else bare] = mapping(media).get("schema")
    return found
