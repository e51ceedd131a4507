"""An OpenAPI document as tool definitions, each with its binding and its derived contract.

Besides its contracts, the module of an HTTP pack may define:

- `OPENAPI`, a document that it ships, or `OPENAPI_AT`, where the target serves its own;
- `PATH_SLASHES`, as the target's setting of that name;
- `UNPICKED`, operations that it has a contract for but does not expose;
- `COMPOSITE` and `gather`, a tool of its own that answers from several reads of one operation.
"""

from collections.abc import Callable

from approvals.types import Json
from gateway import packs
from gateway.config.targets import Target
from gateway.connectors.base import DERIVED_CONTRACT, HTTP_BINDING

from . import additions, operations, tools
from .derive import Deriver
from .document import BadDocument, Document
from .importing import contracts, inputs, prose, reading
from .importing.naming import StableSchemas
from .operations import Operation
from .requests import RAW_TOOL
from .schemas import Schemas

# From a document, a target and a base path: each operation, with its tool.
Importer = Callable[[Document, Target, str], list[tuple[Operation, Json]]]


def definitions(data: bytes | None, target: Target) -> list[Json]:
    """Importer 2, the newest."""
    return prose.without_hidden_prose(additions.added_to(_imported(_second, data, target), target))


def first_definitions(data: bytes | None, target: Target) -> list[Json]:
    """Importer 1."""
    return _imported(_first, data, target)


def _first(document: Document, target: Target, base: str) -> list[tuple[Operation, Json]]:
    found, schemas = operations.read(document, _path_slashes(target)), Schemas(document)
    deriver = Deriver(found, schemas, target.volatile)
    picked, rivals = tools.picked(found, target), tools.rivals_of(found)
    made = []
    for each in found:
        contract = deriver.contract(each) | {"expose": each.name in picked and not each.unsupported}
        meta = {HTTP_BINDING: tools.binding(each, base, rivals[each.name])}
        meta[DERIVED_CONTRACT] = contract
        made.append((each, tools.definition(each, schemas) | {"_meta": meta}))
    return made


def _second(document: Document, target: Target, base: str) -> list[tuple[Operation, Json]]:
    found, schemas = reading.read(document, target, _path_slashes(target)), StableSchemas(document)
    deriver = contracts.Deriver(found, schemas, target.volatile)
    picked, rivals = tools.picked(found, target), tools.rivals_of(found)
    made = []
    for each in found:
        contract = deriver.contract(each) | {"expose": each.name in picked and not each.unsupported}
        tool, binding = (
            inputs.definition(each, schemas),
            tools.binding(each, base, rivals[each.name]),
        )
        if each.name in picked:
            whole = each.unsupported and [f"the whole operation, because {each.unsupported}"]
            binding |= tools.given(limits=whole or list(dict.fromkeys(each.limits)))
        meta = {HTTP_BINDING: binding, DERIVED_CONTRACT: contract}
        made.append((each, tool | {"_meta": meta}))
    return made


def _imported(importer: Importer, data: bytes | None, target: Target) -> list[Json]:
    """Without a document there is only the raw tool."""
    document = None if data is None else Document(data)
    base = tools.base_path(target.url or "", document.base_path if document else "")
    made = importer(document, target, base) if document else []
    found = [operation for operation, _ in made]
    if document:
        _check_slashes(found, target)
    composite = getattr(packs.module(target.pack), "COMPOSITE", {}) if target.pack else {}
    listed = []
    for operation, tool in made:
        listed.append(tool)
        if composite.get("reads") == operation.name:
            meta = {HTTP_BINDING: {"composite": tool["_meta"][HTTP_BINDING]}}
            listed.append(composite["definition"] | {"_meta": meta})
    if target.raw:
        if any(operation.name == RAW_TOOL for operation in found):
            raise BadDocument(f"an operation is named {RAW_TOOL!r}, which `raw: true` needs")
        credentials = operations.credential_parameters(document) if document else []
        listed.append(tools.raw_tool(found, base, credentials))
    return listed


def _path_slashes(target: Target) -> set[str]:
    pack = packs.module(target.pack) if target.pack else None
    return {*target.path_slashes, *getattr(pack, "PATH_SLASHES", ())}


def _check_slashes(found: list[Operation], target: Target) -> None:
    last = {each.path[name].name for each in found if (name := each.template.last_name)}
    if idle := set(target.path_slashes) - last:
        raise BadDocument(
            f"`path_slashes` lists {min(idle)!r}, but no path ends with it; "
            "for one further in, use `encoded_slashes`"
        )
    anywhere = {parameter.name for each in found for parameter in each.path.values()}
    if idle := set(target.encoded_slashes) - anywhere:
        raise BadDocument(f"`encoded_slashes` lists {min(idle)!r}, but no path has it")
