"""What goes with a namespace or a custom resource's definition. A dry run does not tell."""

import asyncio
from collections import Counter, defaultdict

from approvals.types import Json

from . import references
from .api import Api, names_in
from .discovery import Discovery, Kind
from .references import CLUSTER, Ref

MOST_OF_A_KIND = 2000
_AT_ONCE, _ON_A_PAGE = 8, 250


async def of(api: Api, kinds: Discovery, ref: Ref) -> Json | None:
    """`named` has names, and `owned` numbers, by `NAMESPACE/PLURAL`.

    What has an owner comes and goes with it, so it is only counted.
    """
    if not (ref.is_namespace or ref.is_definition):
        return None
    held = [kind for kind in await kinds.current() if _goes_with(kind, ref)]
    turns = asyncio.Semaphore(_AT_ONCE)

    async def listed(kind: Kind) -> tuple[list[Json], bool]:
        async with turns:
            return await _listed(api, kind, ref.name if ref.is_namespace else None)

    named: dict[str, list[str]] = defaultdict(list)
    owned, unlisted = Counter[str](), [] if held else [ref.name]
    for kind, (items, whole) in zip(held, await asyncio.gather(*map(listed, held)), strict=True):
        unlisted += [] if whole else [kind.label]
        for metadata in items:
            place = f"{metadata.get('namespace') or CLUSTER}/{kind.label}"
            if ref.is_namespace and metadata.get("ownerReferences"):
                owned[place] += 1
            else:
                named[place].append(metadata["name"])
    return {
        "named": {place: sorted(named[place]) for place in sorted(named)},
        "owned": dict(sorted(owned.items())),
        "unlisted": sorted(unlisted),
    }


def all_within(ref: Ref) -> list[str]:
    """Resources that only a grant on all that it could hold covers."""
    if ref.is_namespace:
        return [f"{ref.name}/*"]
    return [f"*/{ref.name.partition('.')[0]}/*"] if ref.is_definition else []


def kinds_within(held: Json | None) -> list[str]:
    return [f"{place}/*" for place in sorted({*held["named"], *held["owned"]})] if held else []


def _goes_with(kind: Kind, ref: Ref) -> bool:
    if ref.is_definition:
        return f"{kind.plural}.{kind.group}" == ref.name
    return kind.namespaced and kind.label != "events" and {"list", "delete"} <= kind.verbs


async def _listed(api: Api, kind: Kind, namespace: str | None) -> tuple[list[Json], bool]:
    """Each object's metadata, and whether those are all."""
    path = references.collection(kind.api_version, kind.plural, namespace)
    query: dict[str, str | int] = {"limit": _ON_A_PAGE}
    found: list[Json] = []
    while len(found) < MOST_OF_A_KIND:
        answer = await api.send(names_in(path, query))
        if not (answer.ok and "items" in answer.json):
            break
        found += [item["metadata"] for item in answer.json["items"] or ()]
        if not (more := answer.json.get("metadata", {}).get("continue")):
            return found, True
        query["continue"] = more
    return found, False
