"""What of an object is shown and compared, and the comparisons."""

from typing import Any

import orjson

from approvals.types import Json

# In a preview, in place of a value that only the real write settles.
ASSIGNED = "[assigned by the server]"

BOOKKEEPING = {
    "creationTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
}
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
BOOKKEEPING_ANNOTATIONS = {
    LAST_APPLIED,
    "control-plane.alpha.kubernetes.io/leader",
    "deployment.kubernetes.io/desired-replicas",
    "deployment.kubernetes.io/max-replicas",
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
    "endpoints.kubernetes.io/last-change-trigger-time",
}
# A Service's dry run gives the same made-up address and port each time.
_ALLOCATED = {"clusterIP", "clusterIPs", "nodePort", "healthCheckNodePort"}
_ABSENT: Any = object()


def essence(whole: Json) -> Json:
    """Without status and bookkeeping, which change by themselves."""
    metadata = {key: value for key, value in whole["metadata"].items() if key not in BOOKKEEPING}
    if isinstance(notes := metadata.get("annotations"), dict):
        metadata["annotations"] = {
            k: v for k, v in notes.items() if k not in BOOKKEEPING_ANNOTATIONS
        }
    if not metadata.get("annotations"):
        metadata.pop("annotations", None)
    return {**{key: value for key, value in whole.items() if key != "status"}, "metadata": metadata}


def with_metadata(content: Json, **more: Any) -> Json:
    return {**content, "metadata": {**content.get("metadata", {}), **more}}


def is_being_deleted(content: Json) -> bool:
    return bool(content["metadata"].get("deletionTimestamp"))


def same(one: Any, other: Any) -> bool:
    """As JSON, in which `true` is not 1."""
    if one is _ABSENT or other is _ABSENT:
        return one is other
    left, right = (orjson.dumps(each, option=orjson.OPT_SORT_KEYS) for each in (one, other))
    return left == right


def fits(shown: Any, found: Any) -> bool:
    """Whether they are the same, but for what the server was to assign."""
    if shown == ASSIGNED:
        return found is not _ABSENT
    if isinstance(shown, dict) and isinstance(found, dict):
        return shown.keys() == found.keys() and all(fits(shown[k], found[k]) for k in shown)
    if isinstance(shown, list) and isinstance(found, list):
        return len(shown) == len(found) and all(map(fits, shown, found))
    return same(shown, found)


def shows_change(before: Any, after: Any, now: Any, key: str = "") -> bool:
    """Whether all that differs from `before` to `after` is so `now`. Controllers may add more."""
    if same(before, after):
        return True
    if key == "finalizers" and all(
        isinstance(x, list) or x is _ABSENT for x in (before, after, now)
    ):
        old, new, found = (set(map(str, [] if x is _ABSENT else x)) for x in (before, after, now))
        return new - old <= found and found.isdisjoint(old - new)
    if isinstance(after, dict) and isinstance(now, dict):
        was = before if isinstance(before, dict) else {}
        return all(
            shows_change(was.get(k, _ABSENT), after.get(k, _ABSENT), now.get(k, _ABSENT), k)
            for k in was.keys() | after.keys()
        )
    return fits(after, now)


def settled(one: Any, other: Any) -> Any:
    """Two dry runs as one, with a mark where they differ."""
    if isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
        return {key: settled(one[key], other[key]) for key in one}
    if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        return list(map(settled, one, other))
    return one if same(one, other) or isinstance(one, dict | list) else ASSIGNED


def without_allocations(service: Json, known: list[Any]) -> Json:
    """`known` holds what was there before, and what the call asks for."""
    chosen = set(_allocations(known))

    def marked(value: Any, allocated: bool) -> Any:
        if isinstance(value, dict):
            return {key: marked(item, key in _ALLOCATED) for key, item in value.items()}
        if isinstance(value, list):
            return [marked(item, allocated) for item in value]
        return ASSIGNED if allocated and str(value) not in chosen else value

    spec = service.get("spec", {})
    return {**service, "spec": {**marked(spec, False), **_only(spec, "selector")}}


def _allocations(value: Any, allocated: bool = False) -> list[str]:
    if isinstance(value, dict):
        return [x for key, item in value.items() for x in _allocations(item, key in _ALLOCATED)]
    if isinstance(value, list):
        return [x for item in value for x in _allocations(item, allocated)]
    return [str(value)] if allocated else []


def _only(content: Json, key: str) -> Json:
    return {key: content[key]} if key in content else {}
