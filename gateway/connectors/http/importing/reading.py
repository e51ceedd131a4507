"""The operations of a document. What is wrong with one of them spoils only that one."""

from collections import Counter
from collections.abc import Collection
from itertools import pairwise

from approvals.types import Json
from gateway import packs
from gateway.config.targets import Target

from .. import operations
from ..document import BadDocument, Document, mapping
from ..operations import MAX_OPERATIONS, Operation
from ..paths import BadRequest
from . import bodies, parameters

# After an object's name, these open a channel into it, whatever the method.
_CHANNELS = {"exec", "portforward", "proxy"}


def read(document: Document, target: Target, path_slashes: Collection[str]) -> list[Operation]:
    found = []
    for path, item, method in operations.listed(document):
        try:
            found.append(_operation(document, target, path, item, method, path_slashes))
        except (BadDocument, BadRequest) as error:
            raise BadDocument(f"{method} {path[:200]}: {error}") from None
        if len(found) > MAX_OPERATIONS:
            raise BadDocument(f"it has over {MAX_OPERATIONS} operations; keep the paths you need")
    if not found:
        raise BadDocument("it has no operations under `paths`")
    _rename_namesakes(found)
    return found


def _operation(
    document: Document,
    target: Target,
    path: str,
    item: Json,
    method: str,
    path_slashes: Collection[str],
) -> Operation:
    operation, node, declared = operations.outline(document, path, item, method, path_slashes)
    operation.opens_channel = _opens_channel(operation, node)
    names = operation.template.names
    parameters.add_path(document, operation, declared)
    arguments = dict(zip(names, operation.template.names, strict=True))
    if encoded := [arguments[name] for name in names if name in target.encoded_slashes]:
        operation.sending["encoded_slashes"] = encoded
    bodies.add(document, operation, node, declared)
    parameters.add_query(document, operation, declared)
    parameters.check_headers(operation, declared, _headers_given(target, operation.name))
    operations.add_reply(document, operation, mapping(node.get("responses")))
    return operation


def _opens_channel(operation: Operation, node: Json) -> bool:
    segments = operation.template.segments
    # A POST to `attach` mostly ties one object to another.
    names = _CHANNELS | ({"attach"} if operation.method == "GET" else set())
    return (
        node.get("x-kubernetes-action") == "connect"
        or "101" in mapping(node.get("responses"))
        or any(
            before.names and not segment.names and segment.texts[0].lower() in names
            for before, segment in pairwise(segments)
        )
    )


def _headers_given(target: Target, tool: str) -> set[str]:
    given = [*target.headers]
    given += [auth.header.name for auth in (target.auth, target.read_auth) if auth and auth.header]
    contract = packs.contracts(target.pack).get(tool, {}) if target.pack else {}
    if tool in target.tools:
        contract = contract | target.tools[tool].declared()
    given.append(mapping(contract.get("idempotency")).get("header") or "")
    return {name.lower() for name in given}


def _rename_namesakes(found: list[Operation]) -> None:
    """Neither keeps the name: a contract or a rule for it may have meant the other."""
    counts = Counter(operation.name for operation in found)
    taken = set(counts)
    for operation in found:
        if counts[operation.name] == 1:
            continue
        name = plain = operations.name_for("", operation.method, operation.template.text)
        for number in range(2, len(found) + 3):
            if name not in taken:
                break
            name = f"{plain[:120]}_{number}"
        taken.add(name)
        operation.limits.append(
            f"a call by the name {operation.name}, which several operations have; give each its "
            "own operationId, or use the names made from their paths in contracts, grants and rules"
        )
        operation.shared_name, operation.name = operation.name, name
