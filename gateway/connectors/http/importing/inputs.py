"""A tool's input schema, narrowed to what can be sent."""

from typing import Any

from approvals.types import Json

from .. import forms, tools
from ..operations import Operation, Parameter
from ..requests import MEDIA_TYPE_ARGUMENT
from ..schemas import Schemas
from .narrowing import ODD_KEYS, PART_KEY, Brackets, laid_over


def definition(operation: Operation, schemas: Schemas) -> Json:
    """It may add to the operation's `limits`."""
    tool = tools.definition(operation, schemas)
    schema = tool["inputSchema"]
    properties = schema["properties"]
    for argument, parameter in operation.arguments.items():
        properties[argument] = laid_over(properties[argument], parameter.narrowed)
    _keep_brackets_out_of_keys(operation, schema)
    if operation.bodies and operation.body:
        _offer_media_types(operation, operation.body, schema, schemas)
    return tool


def _keep_brackets_out_of_keys(operation: Operation, schema: Json) -> None:
    fields = operation.sending.get("form", {}).get("fields", {})
    deep_fields = [name for name, how in fields.items() if how.get("style") == "deep"]
    deep = [name for name, each in operation.query.items() if each.how.get("style") == "deep"]
    if not (deep or deep_fields):
        return
    brackets = Brackets(PART_KEY) if operation.media_type == forms.MULTIPART else Brackets()
    properties, named = schema["properties"], schema.get("$defs", {})

    def in_form(part: Any) -> Any:
        if not isinstance(part, dict):
            return part
        part = dict(part)
        if listed := part.get("properties"):
            part["properties"] = {
                name: brackets.narrowed(each) if name in deep_fields else each
                for name, each in listed.items()
            }
        for key in part.keys() & {"allOf", "anyOf", "oneOf"}:
            part[key] = list(map(in_form, part[key]))
        return part

    for argument in deep:
        properties[argument] = brackets.narrowed(properties[argument])
    if deep_fields:
        properties["body"] = in_form(properties["body"])
    if named := brackets.definitions(named):
        schema["$defs"] = named
    if brackets.narrows:
        operation.limits.append(ODD_KEYS)


def _offer_media_types(op: Operation, body: Parameter, schema: Json, schemas: Schemas) -> None:
    """Some clients refuse `oneOf` at the top of a schema, so `if` ties a body to its type."""
    converted = {kind: schemas.convert(node) for kind, node in op.bodies.items()}
    if named := schema.get("$defs", {}) | schemas.definitions(converted.values()):
        schema["$defs"] = named
    schema["properties"][MEDIA_TYPE_ARGUMENT] = {
        "type": "string",
        "enum": list(converted),
        "description": f"The kind of patch that `body` is. The default is {op.media_type}",
    }
    usual = converted[op.media_type or ""].schema
    others = {kind: each.schema for kind, each in converted.items() if each.schema != usual}
    if not others:
        return
    choices = [usual]
    chain: Json = {"properties": {"body": usual}}
    for kind, other in others.items():
        choices += [other] * (other not in choices)
        chosen = {MEDIA_TYPE_ARGUMENT: {"const": kind}}
        chain = {
            "if": {"properties": chosen, "required": [MEDIA_TYPE_ARGUMENT]},
            "then": {"properties": {"body": other}},
            "else": chain,
        }
    schema["properties"]["body"] = {"anyOf": choices} | tools.given(description=body.description)
    schema |= chain
