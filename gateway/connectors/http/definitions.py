"""An OpenAPI document as tool definitions, each with its binding and its derived contract.

Besides its contracts, the module of an HTTP pack may define:

- `OPENAPI`, a document that it ships, or `OPENAPI_AT`, where the target serves its own;
- `PATH_SLASHES`, as the target's setting of that name;
- `UNPICKED`, operations that it has a contract for but does not expose;
- `COMPOSITE` and `gather`, a tool of its own that answers from several reads of one operation.
"""

from collections import defaultdict
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from approvals.types import Json
from gateway import packs
from gateway.config.targets import Target
from gateway.connectors.base import DERIVED_CONTRACT, HTTP_BINDING

from . import additions, operations, paths
from .derive import Deriver
from .document import BadDocument, Document
from .operations import Operation
from .requests import METHODS, RAW_TOOL
from .schemas import Schemas


def definitions(data: bytes | None, target: Target) -> list[Json]:
    """Importer 2, the newest."""
    return additions.added_to(without_additions(data, target), target)


def without_additions(data: bytes | None, target: Target) -> list[Json]:
    """Importer 1. Without a document there is only the raw tool."""
    document = None if data is None else Document(data)
    pack = packs.module(target.pack) if target.pack else None
    base = _base(target.url or "", document.base_path if document else "")
    tools: list[Json] = []
    found: list[Operation] = []
    if document:
        found = operations.read(
            document, {*target.path_slashes, *getattr(pack, "PATH_SLASHES", ())}
        )
        if idle := set(target.path_slashes) - {op.template.last_name for op in found}:
            raise BadDocument(f"`path_slashes` lists {min(idle)!r}, but no path ends with it")
        schemas = Schemas(document)
        deriver = Deriver(found, schemas, target.volatile)
        picked, rivals = _picked(found, target), _rivals(found)
        for operation in found:
            contract = deriver.contract(operation) | {"expose": operation.name in picked}
            binding = _binding(operation, base, rivals[operation.name])
            meta = {HTTP_BINDING: binding, DERIVED_CONTRACT: contract}
            tools.append(_definition(operation, schemas) | {"_meta": meta})
            if (composite := getattr(pack, "COMPOSITE", {})).get("reads") == operation.name:
                meta = {HTTP_BINDING: {"composite": binding}}
                tools.append(composite["definition"] | {"_meta": meta})
    if target.raw:
        if any(operation.name == RAW_TOOL for operation in found):
            raise BadDocument(f"an operation is named {RAW_TOOL!r}, which `raw: true` needs")
        credentials = operations.credential_parameters(document) if document else []
        tools.append(_raw_tool(found, base, credentials))
    return tools


def _base(url: str, declared: str) -> str:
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


def _picked(found: list[Operation], target: Target) -> set[str]:
    names = {operation.name for operation in found if not operation.unsupported}
    if target.operations is None and target.pack:
        unpicked = getattr(packs.module(target.pack), "UNPICKED", ())
        return names & {*(packs.contracts(target.pack).keys() - unpicked), *target.tools}
    if target.operations is None:
        return names
    picked = set()
    for pattern in target.operations:
        matched = {name for name in names if fnmatchcase(name, pattern)}
        if not matched:
            raise BadDocument(f"`operations` lists {pattern!r}, but no usable operation matches")
        picked |= matched
    return picked


def _rivals(found: list[Operation]) -> dict[str, list[str]]:
    by_method = defaultdict(list)
    for operation in found:
        by_method[operation.method].append(operation)
    return {
        operation.name: rivals
        for group in by_method.values()
        for operation, rivals in zip(
            group, paths.rivals([op.template for op in group]), strict=True
        )
    }


def _binding(operation: Operation, base: str, rivals: list[str]) -> Json:
    query = {
        argument: _given(name=parameter.name, separator=parameter.separator, deep=parameter.deep)
        for argument, parameter in operation.query.items()
    }
    return {"method": operation.method, "base": base, "path": operation.template.text} | _given(
        slashes=operation.template.slashes,
        rivals=rivals,
        query=query,
        media_type=operation.media_type,
        unsupported=operation.unsupported,
    )


def _definition(operation: Operation, schemas: Schemas) -> Json:
    parameters = operation.path | operation.query
    if operation.body:
        parameters["body"] = operation.body
    properties, used = {}, []
    for argument, parameter in parameters.items():
        node = parameter.schema
        # One level in place reads better, for a model and for an admin, than a bare reference.
        bare = isinstance(node, dict) and node.keys() == {"$ref"}
        converted = schemas.convert(schemas.document.follow(node) if bare else node)
        schema = converted.schema if isinstance(converted.schema, dict) else {}
        properties[argument] = schema | _given(description=parameter.description)
        used.append(converted)
    required = [argument for argument, parameter in parameters.items() if parameter.required]
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    schema |= _given(required=required, **{"$defs": schemas.definitions(used)})
    texts = dict.fromkeys([operation.summary, operation.description])
    description = (
        "\n\n".join(filter(None, texts)) or f"{operation.method} {operation.template.text}"
    )
    return {"name": operation.name, "description": description, "inputSchema": schema}


def _raw_tool(found: list[Operation], base: str, credentials: list[str]) -> Json:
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


def _given(**fields: object) -> Json:
    return {key: value for key, value in fields.items() if value}
