"""`get`, `list` and `logs`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from approvals.types import Json

from ..rehearsals import Inspection, Rejected
from . import errors, live, objects, references, rollouts, secret_values
from .api import JSON, Api, Request
from .definitions import GET, LIST
from .discovery import Discovery
from .references import CLUSTER, Ref

_TABLE = f"{JSON};as=Table;g=meta.k8s.io;v=v1"
_QUERY = {
    "label_selector": "labelSelector",
    "field_selector": "fieldSelector",
    "limit": "limit",
    "continue": "continue",
}


@dataclass(frozen=True)
class _Page:
    whole: str  # the resource that stands for all objects of the kind
    items: dict[str, Json]  # by resource
    more: str | None = None
    rejection: Rejected | None = None


async def inspect(api: Api, kinds: Discovery, tool: str, arguments: Json) -> Inspection:
    if tool != LIST:
        return Inspection(reads=[(await _named(kinds, tool, arguments)).resource])
    # Each object too, or a list would show what a rule keeps from `get`.
    page = await _page(api, kinds, arguments)
    return Inspection(reads=[page.whole, *page.items], rejection=page.rejection)


async def read(
    api: Api, kinds: Discovery, tool: str, arguments: Json, granted: Sequence[str], room: int
) -> Json:
    """Raises Rejected or TargetError."""
    if tool == LIST:
        return _listed(await _page(api, kinds, arguments), set(granted))
    ref = await _named(kinds, tool, arguments)
    if ref.resource not in granted:
        raise Rejected("The cluster's kinds have changed meanwhile. Ask again.")
    return await _get(api, ref) if tool == GET else await _logs(api, ref, arguments, room)


async def _named(kinds: Discovery, tool: str, arguments: Json) -> Ref:
    kind = await kinds.spelt(arguments.get("kind", "pods"))
    if tool != GET and (kind.group, kind.plural) != ("", "pods"):
        raise Rejected("Only a pod has a log. List the pods, and name one.")
    kind.require("get")
    return kind.ref(arguments.get("namespace"), arguments["name"])


async def _get(api: Api, ref: Ref) -> Json:
    if (found := await live.read(api, ref)) is None:
        raise Rejected(f"There is no {ref.title}.")
    found["metadata"].pop("managedFields", None)
    found["metadata"].get("annotations", {}).pop(objects.LAST_APPLIED, None)
    told = {"object": secret_values.hidden(found) if ref.is_secret else found}
    return told | ({"rollout": rollout} if (rollout := rollouts.progress(ref, found)) else {})


async def _logs(api: Api, ref: Ref, arguments: Json, room: int) -> Json:
    query = {"tailLines": arguments.get("tail_lines", 200)}
    if "container" in arguments:
        query["container"] = arguments["container"]
    if arguments.get("previous"):
        query["previous"] = "true"
    answer = await api.send(Request("GET", f"{ref.path}/log", query, accept="*/*"))
    if not answer.ok:
        raise errors.refusal(answer, ref)
    # Masked before it is cut, since a cut could hide a secret from the mask.
    log = api.mask.text(answer.content.decode(errors="replace")).encode()
    return {"log": log[-room:].decode(errors="ignore"), "more": len(log) > room}


async def _page(api: Api, kinds: Discovery, arguments: Json) -> _Page:
    kind = await kinds.spelt(arguments["kind"])
    kind.require("list")
    namespace = arguments.get("namespace") if kind.namespaced else None
    if namespace is not None:
        references.checked_namespace(namespace)
    whole = f"{namespace or ('*' if kind.namespaced else CLUSTER)}/{kind.label}/*"
    every = Ref(kind.api_version, kind.name, kind.plural, kind.label, namespace, "*")
    query = {"limit": 100} | {_QUERY[k]: value for k, value in arguments.items() if k in _QUERY}
    path = references.collection(kind.api_version, kind.plural, namespace)
    answer = await api.send(Request("GET", path, query, accept=_TABLE))
    if not answer.ok or answer.json.get("kind") != "Table":
        if not isinstance(refusal := errors.refusal(answer, every), Rejected):
            raise refusal
        return _Page(whole, {}, rejection=refusal)
    columns = [column["name"] for column in answer.json.get("columnDefinitions") or ()]
    items = {}
    for row in answer.json.get("rows") or ():
        metadata = row["object"]["metadata"]
        ref = replace(every, namespace=metadata.get("namespace"), name=metadata["name"])
        cells = {c: cell for c, cell in zip(columns, row["cells"], strict=False) if c != "Name"}
        kept = {key: metadata[key] for key in ("name", "namespace", "labels") if key in metadata}
        items[ref.resource] = {**kept, "columns": cells}
    return _Page(whole, items, answer.json.get("metadata", {}).get("continue"))


def _listed(page: _Page, granted: set[str]) -> Json:
    if page.whole not in granted:
        raise Rejected("The cluster's kinds have changed meanwhile. Ask again.")
    if page.rejection:
        raise page.rejection
    told: Json = {"items": [item for resource, item in page.items.items() if resource in granted]}
    if newer := len(page.items) - len(told["items"]):
        told["appeared_meanwhile"] = newer
    return told | ({"continue": page.more} if page.more else {})
