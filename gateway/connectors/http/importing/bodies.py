"""An operation's request body as the argument `body`."""

import re
from dataclasses import replace
from typing import Any

from approvals.types import Json

from .. import forms, styles
from ..document import Document, mapping, sequence, words
from ..operations import Declared, Operation, Parameter, read_parameter
from ..requests import FORM, is_json
from . import narrowing
from .parameters import note, style_of
from .shapes import Shape

_TEXT = re.compile(r"text/.+|application/(.+\+|x-)?(xml|yaml|ndjson|jsonl|graphql|sql|jwt)")
_BASE64 = {"type": "string", "pattern": forms.BASE64, "description": "The bytes, in base64"}
_FILE: Json = {
    "type": "object",
    "description": "A file. Give its content as either `text` or `base64`.",
    "properties": {
        "filename": {"type": "string", "pattern": forms.FILE_NAME},
        "media_type": {"type": "string", "pattern": forms.MEDIA_TYPE},
        "text": {"type": "string"},
        "base64": {"type": "string", "pattern": forms.BASE64},
    },
    "required": ["filename"],
    "oneOf": [{"required": ["text"]}, {"required": ["base64"]}],
    "additionalProperties": False,
}
# RFC 6902. Kubernetes, for one, describes every kind of patch as an object.
_JSON_PATCH: Json = {
    "type": "array",
    "items": {
        "type": "object",
        "properties": {
            "op": {"enum": ["add", "remove", "replace", "move", "copy", "test"]},
            "path": {"type": "string"},
            "from": {"type": "string"},
            "value": {},
        },
        "required": ["op", "path"],
    },
}


def add(document: Document, operation: Operation, node: Json, declared: Declared) -> None:
    if document.swagger:
        body = _from_swagger(document, node, declared)
    else:
        body = document.follow(node.get("requestBody"))
    content = _by_media_type(document, body)
    if not content:
        return
    if operation.method in ("GET", "HEAD"):
        if any(Shape(document, [media.get("schema")]).fields for media in content.values()):
            operation.limits.append(f"the body of a {operation.method}")
        return
    usable = [kind for kind in content if _rank(kind) is not None]
    if not usable:
        operation.unsupported = f"its body is {next(iter(content))[:80]}, which is not supported"
        return
    kind = operation.media_type = min(usable, key=lambda kind: _rank(kind) or ())
    schema = content[kind].get("schema")
    description, required = words(body.get("description")), body.get("required") is True
    operation.body = Parameter("body", schema, description, required)
    if kind in (FORM, forms.MULTIPART):
        _add_form(document, operation, operation.body, mapping(content[kind].get("encoding")))
    elif is_json(kind):
        _add_json(document, operation, operation.body, content)
    elif _TEXT.fullmatch(kind):
        operation.body = replace(operation.body, schema={"type": "string"})
    else:
        operation.body = replace(operation.body, schema=_BASE64)
        operation.sending["base64"] = True


def _rank(kind: str) -> tuple[int, ...] | None:
    """A merge patch says what the fields become, which can be checked; a JSON patch does not."""
    if is_json(kind):
        return 0, "json-patch" in kind, len(kind)
    if kind in (FORM, forms.MULTIPART):
        return 1, kind != FORM
    if not re.fullmatch(forms.MEDIA_TYPE, kind) or kind.startswith("multipart/"):
        return None
    return 2, not kind.startswith("text/"), not _TEXT.fullmatch(kind), kind != forms.BYTES


def _add_json(document: Document, operation: Operation, body: Parameter, content: Json) -> None:
    def schema_of(kind: str) -> Any:
        schema = content[kind].get("schema")
        listed = "array" in Shape(document, [schema]).kinds
        return _JSON_PATCH if "json-patch" in kind and not listed and is_patch else schema

    is_patch = operation.method == "PATCH"
    operation.body = replace(body, schema=schema_of(operation.media_type or ""))
    # JSON is YAML too, which is how Kubernetes takes a server-side apply.
    kinds = [kind for kind in content if is_json(kind) or kind.endswith("-patch+yaml")]
    if is_patch and len(kinds) > 1 and any("patch" in kind for kind in kinds):
        operation.bodies = {kind: schema_of(kind) for kind in kinds if _rank(kind)}


def _add_form(document: Document, operation: Operation, body: Parameter, encoding: Json) -> None:
    shape, multipart = Shape(document, [body.schema]), operation.media_type == forms.MULTIPART
    form: Json = {"fields": {}}
    if shape.kinds and "object" not in shape.kinds:
        if not multipart:
            operation.unsupported = "its form is not described as an object with fields"
            return
        operation.limits.append("anything but texts and files, since the form names no fields")
        others = {"anyOf": [{"type": "string"}, _FILE]}
        body = replace(body, schema={"type": "object", "additionalProperties": others})
        shape, form["others"] = Shape(document, [body.schema]), {"style": "file"}
    narrowed: Json = {"type": "object", "properties": {}}
    files = {}
    for name, field in shape.fields.items():
        how = form["fields"][name] = _field_style(document, name, mapping(encoding.get(name)))
        if multipart and (field.is_file or field.items.is_file):
            form["fields"][name] = {"style": "file"} | _part_type(mapping(encoding.get(name)))
            files[name] = _file(field)
        elif how.get("style") in ("exploded", "joined"):
            fit = narrowing.flat(field, how, sorted(shape.fields.keys() - {name}))
            if multipart and how["style"] == "exploded" and "propertyNames" in fit.schema:
                fit.schema["propertyNames"]["pattern"] = narrowing.PART_KEY
            note(operation, f"body.{name}", fit, required=name in _required(shape))
            if fit.schema or fit.impossible:
                narrowed["properties"][name] = {"not": {}} if fit.impossible else fit.schema
    if shape.others:
        plain = {"pattern": narrowing.PART_KEY if multipart else styles.KEY}
        odd = [name for name in shape.fields if not re.fullmatch(plain["pattern"], name)]
        narrowed["propertyNames"] = {"anyOf": [plain, {"enum": odd}]} if odd else plain
        operation.limits.append(narrowing.ODD_KEYS)
    if not narrowed["properties"]:
        del narrowed["properties"]
    schema = _with_files(document, body.schema, files) if files else body.schema
    operation.body = replace(body, schema=schema, narrowed=narrowed)
    operation.sending["form"] = form


def _field_style(document: Document, name: str, encoding: Json) -> Json:
    if encoding.keys() & {"style", "explode", "allowReserved", "collectionFormat"}:
        return style_of(read_parameter(document, name, encoding))
    part = _part_type(encoding)
    return {"style": "json"} | part if is_json(part.get("media_type", "")) else part


def _part_type(encoding: Json) -> Json:
    """Where the document names exactly one."""
    kind = words(encoding.get("contentType")).partition(";")[0].lower()
    return {"media_type": kind} if re.fullmatch(forms.MEDIA_TYPE, kind) else {}


def _file(field: Shape) -> Json:
    said = words(field.parts[0].get("description"))
    schema = _FILE if field.is_file else {"type": "array", "items": _FILE}
    return schema | {"description": f"{said} {_FILE['description']}".strip()}


def _with_files(document: Document, node: Any, files: Json, depth: int = 0) -> Json:
    schema = dict(document.follow(node))
    if properties := mapping(schema.get("properties")):
        schema["properties"] = {name: files.get(name, each) for name, each in properties.items()}
    for key in schema.keys() & {"allOf", "anyOf", "oneOf"} if depth < 3 else ():
        schema[key] = [_with_files(document, e, files, depth + 1) for e in sequence(schema[key])]
    return schema


def _required(shape: Shape) -> list[Any]:
    return [name for part in shape.parts for name in sequence(part.get("required"))]


def _from_swagger(document: Document, node: Json, declared: Declared) -> Json:
    """As OpenAPI 3 would describe it."""
    consumes = [words(k) for k in sequence(node.get("consumes") or document.root.get("consumes"))]
    body = next((field for (place, _), field in declared.items() if place == "body"), None)
    if body is not None:
        media = {"schema": body.get("schema")}
        return body | {"content": dict.fromkeys(consumes or ["application/json"], media)}
    form = {name: field for (place, name), field in declared.items() if place == "formData"}
    if not form:
        return {}
    required = [name for name, field in form.items() if field.get("required") is True]
    upload = any(field.get("type") == "file" for field in form.values())
    upload |= forms.MULTIPART in consumes and FORM not in consumes
    media = {
        "schema": {"type": "object", "properties": form, "required": required},
        "encoding": {
            name: {"collectionFormat": field.get("collectionFormat", "csv")}
            for name, field in form.items()
            if field.get("type") == "array"
        },
    }
    return {"required": bool(required), "content": {forms.MULTIPART if upload else FORM: media}}


def _by_media_type(document: Document, body: Json) -> dict[str, Json]:
    found = {}
    for kind, node in mapping(body.get("content")).items():
        bare, media = kind.partition(";")[0].strip().lower(), mapping(node)
        if bare in ("*/*", "application/*"):
            is_file = Shape(document, [media.get("schema")]).is_file
            bare = forms.BYTES if is_file else "application/json"
        found[bare] = media
    return found
