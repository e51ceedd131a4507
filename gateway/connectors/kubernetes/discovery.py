"""The kinds that a cluster serves, and the one name that each has in resources."""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from approvals.types import Json

from ..base import NotSent
from ..rehearsals import Rejected
from .api import JSON, Api, Request
from .references import Ref, checked_name, checked_namespace

FRESH_SECONDS = 30
_ACCEPT = ",".join(
    f"{JSON};g=apidiscovery.k8s.io;v={version};as=APIGroupDiscoveryList"
    for version in ("v2", "v2beta1")
)
_K8S_IO = (
    "admissionregistration apiextensions apiregistration authentication authorization "
    "certificates coordination discovery events flowcontrol.apiserver internal.apiserver "
    "networking node rbac.authorization resource scheduling storage storagemigration"
)
_BUILT_IN = {"apps", "autoscaling", "batch", "policy", *(f"{g}.k8s.io" for g in _K8S_IO.split())}
_SEGMENT = re.compile(r"[a-z0-9][-a-z0-9.]*")


@dataclass(frozen=True)
class Kind:
    group: str
    version: str
    name: str
    plural: str
    label: str
    namespaced: bool
    spellings: frozenset[str]
    verbs: frozenset[str]
    scales: bool

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    @property
    def rank(self) -> int:
        """Of two kinds with one name, the lower is meant."""
        return 0 if not self.group else 1 if self.group in _BUILT_IN else 2

    def require(self, *verbs: str) -> None:
        if lacking := [verb for verb in verbs if verb not in self.verbs]:
            raise Rejected(f"The cluster has no {lacking[0]} for {self.plural}.")

    def ref(self, namespace: Any, name: Any) -> Ref:
        """As for kubectl, a namespace means nothing to a kind that has none."""
        if self.namespaced and namespace is None:
            raise Rejected(f"A {self.name} is in a namespace. Say which.")
        within = checked_namespace(namespace) if self.namespaced else None
        return Ref(self.api_version, self.name, self.plural, self.label, within, checked_name(name))


class Discovery:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._kinds: list[Kind] = []
        self._read_at = 0.0

    async def spelt(self, spelling: str) -> Kind:
        """By its kind, plural, singular or short name, perhaps with `.[VERSION.]GROUP`."""
        name, _, rest = spelling.lower().partition(".")

        def is_meant(kind: Kind) -> bool:
            return name in kind.spellings and rest in (
                "",
                kind.group,
                f"{kind.version}.{kind.group}",
            )

        found = _preferred(await self._find(is_meant))
        if not found:
            raise Rejected(f"The cluster has no kind {spelling[:100]!r}.")
        best = [kind for kind in found if kind.rank == min(each.rank for each in found)]
        if len(best) > 1:
            choices = " or ".join(sorted(f"{kind.plural}.{kind.group}" for kind in best))
            raise Rejected(f"{spelling!r} could mean several kinds. Say {choices}.")
        return best[0]

    async def exactly(self, api_version: str, name: str) -> Kind:
        if found := await self._find(lambda k: (k.api_version, k.name) == (api_version, name)):
            return found[0]
        raise Rejected(
            f"The cluster has no kind {name[:100]!r} in {api_version[:100]!r}. "
            "A custom resource's definition must be applied first, in a call of its own."
        )

    async def current(self) -> list[Kind]:
        """Read afresh, each in its preferred version."""
        return _preferred(await self._read())

    async def _find(self, wanted: Callable[[Kind], bool]) -> list[Kind]:
        fresh = time.monotonic() - self._read_at < FRESH_SECONDS
        known = list(filter(wanted, self._kinds)) if fresh else []
        return known or list(filter(wanted, await self._read()))

    async def _read(self) -> list[Kind]:
        kinds: list[Kind] = []
        for path in ("/api", "/apis"):
            answer = await self._api.send(Request("GET", path, accept=_ACCEPT))
            if answer.json.get("kind") != "APIGroupDiscoveryList":
                raise NotSent(
                    f"The server did not list its kinds (HTTP {answer.status}). "
                    "It must offer aggregated discovery, which old versions of Kubernetes lack."
                )
            for group in answer.json.get("items") or ():
                kinds += _kinds_of(group)
        self._kinds, self._read_at = _labelled(kinds), time.monotonic()
        return self._kinds


def _kinds_of(group: Json) -> Iterator[Kind]:
    """The server lists a group's versions in the order in which it prefers them."""
    for version in group.get("versions") or ():
        for each in version.get("resources") or ():
            plural, name = each["resource"], (each.get("responseKind") or {}).get("kind")
            if not (name and _SEGMENT.fullmatch(plural)):
                continue
            other_names = [each.get("singularResource", ""), *(each.get("shortNames") or ())]
            yield Kind(
                group=group.get("metadata", {}).get("name", ""),
                version=version["version"],
                name=name,
                plural=plural,
                label=plural,
                namespaced=each.get("scope") == "Namespaced",
                spellings=frozenset(filter(None, [plural, name.lower(), *other_names])),
                verbs=frozenset(each.get("verbs") or ()),
                scales=any(s["subresource"] == "scale" for s in each.get("subresources") or ()),
            )


def _labelled(kinds: list[Kind]) -> list[Kind]:
    """A plural that two groups have stays with Kubernetes' own kind. Others add their group."""
    ranks: dict[str, dict[str, int]] = defaultdict(dict)
    for kind in kinds:
        ranks[kind.plural][kind.group] = kind.rank

    def shares(kind: Kind) -> bool:
        if (kind.group, kind.plural) == ("events.k8s.io", "events"):
            return False  # They are the core group's events under another path.
        rivals = ranks[kind.plural].items()
        return any(group != kind.group and rank <= kind.rank for group, rank in rivals)

    return [replace(k, label=f"{k.plural}.{k.group}") if shares(k) else k for k in kinds]


def _preferred(kinds: list[Kind]) -> list[Kind]:
    first: dict[tuple[str, str], Kind] = {}
    for kind in kinds:
        first.setdefault((kind.group, kind.plural), kind)
    return list(first.values())
