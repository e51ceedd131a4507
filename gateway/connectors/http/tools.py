"""The parts of a tool that both importers make alike."""

from collections import defaultdict
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from approvals.types import Json
from gateway import packs
from gateway.config.targets import Target
from gateway.connectors.base import DERIVED_CONTRACT, HTTP_BINDING

from . import paths
from .document import BadDocument
from .operations import Operation
from .requests import METHODS, RAW_TOOL
from .schemas import Schemas


def base_path(url: str, declared: str) -> str:
    """A path in `url` replaces the document's own, unless that merely continues it."""
    try:
        ours, theirs = (
            paths.split(urlsplit(url).path or "/"),
            paths.split(f"/{declared.removeprefix('.')}"),
        )
        base = paths.join(theirs if theirs[: len(ours)] == ours else ours).rstrip("/")
        paths.template(base)
    except paths.BadRequest as error:
        raise BadDocument(f"its base path cannot be used: {error}") from None
    return base


def picked(found: list[Operation], target: Target) -> set[str]:
    """The operations that the admin wants agents to see, whether they can be sent or not."""
    names = {operation.name for operation in found}
    if target.operations is None and target.pack:
        unpicked = getattr(packs.module(target.pack), "UNPICKED", ())
        return names & {*(packs.contracts(target.pack).keys() - unpicked), *target.tools}
    if target.operations is None:
        return names
    wanted = set()
    for pattern in target.operations:
        matched = {
            operation.name
            for operation in found
            if any(fnmatchcase(n, pattern) for n in (operation.name, operation.shared_name) if n)
        }
        if not matched:
            raise BadDocument(f"`operations` lists {pattern!r}, but no operation matches")
        wanted |= matched
    return wanted


def rivals_of(found: list[Operation]) -> dict[str, list[str]]:
    by_method = defaultdict(list)
    for operation in found:
        by_method[operation.method].append(operation)
    return {
        operation.name: _with_stretched(operation, group, rivals)
        for group in by_method.values()
        for operation, rivals in zip(
            group, paths.rivals([op.template for op in group]), strict=True
        )
    }


def _with_stretched(operation: Operation, group: list[Operation], rivals: list[str]) -> list[str]:
    if not (slashed := operation.sending.get("encoded_slashes")):
        return rivals
    others = [each.template for each in group]
    return sorted(
        {*rivals, *(t.text for t in others if operation.template.stretches_to(t, slashed))}
    )


def binding(operation: Operation, base: str, rivals: list[str]) -> Json:
    query = {
        argument: given(name=each.name)
        | (each.how or given(separator=each.separator, deep=each.deep))
        for argument, each in operation.query.items()
    }
    return {"method": operation.method, "base": base, "path": operation.template.text} | given(
        **operation.sending,
        styles={argument: each.how for argument, each in operation.path.items() if each.how},
        media_types=list(operation.bodies),
        slashes=operation.template.slashes,
        rivals=rivals,
        query=query,
        media_type=operation.media_type,
        unsupported=operation.unsupported,
    )


def definition(operation: Operation, schemas: Schemas) -> Json:
    parameters = operation.arguments
    properties, used = {}, []
    for argument, parameter in parameters.items():
        node = parameter.schema
        # One level in place reads better, for a model and for an admin, than a bare reference.
        bare = isinstance(node, dict) and node.keys() == {"$ref"}
        converted = schemas.convert(schemas.document.follow(node) if bare else node)
        schema = converted.schema if isinstance(converted.schema, dict) else {}
        properties[argument] = schema | given(description=parameter.description)
        used.append(converted)
    required = [argument for argument, parameter in parameters.items() if parameter.required]
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    schema |= given(required=required, **{"$defs": schemas.definitions(used)})
    texts = dict.fromkeys([operation.summary, operation.description])
    description = (
        "\n\n".join(filter(None, texts)) or f"{operation.method} {operation.template.text}"
    )
    return {"name": operation.name, "description": description, "inputSchema": schema}


def raw_tool(found: list[Operation], base: str, credentials: list[str]) -> Json:
    routes = sorted([op.name, op.method, op.template.text, op.template.slashes] for op in found)
    return {
        "name": RAW_TOOL,
        "description": (
            "Send an HTTP request to this API. A request for a known operation is treated exactly "
            "as that operation. Any other counts as destructive and waits for a person."
        ),
        "inputSchema": {
            "type": "object",
            "properties": {
                "method": {"type": "string", "enum": list(METHODS)},
                "path": {"type": "string", "description": f"The path below {base or '/'}"},
                "query": {"type": "object", "description": "Query parameters, by name"},
                "body": {"description": "A JSON value"},
            },
            "required": ["method", "path"],
            "additionalProperties": False,
        },
        "_meta": {
            HTTP_BINDING: {"base": base, "routes": routes, "credentials": credentials},
            DERIVED_CONTRACT: {
                "class": "destructive",
                "summary": "Send ${{ args.method }} ${{ args.path }}",
                "consequence": "No known operation matches this request, so its effect is unknown.",
            },
        },
    }


def given(**fields: object) -> Json:
    return {key: value for key, value in fields.items() if value}
