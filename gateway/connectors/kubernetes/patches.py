"""The server has no strategic merge for custom resources, so their lists are merged here."""

from typing import Any

from ..rehearsals import Rejected

_DIRECTIVE = "$patch"


def as_merge_patch(patch: Any, current: Any) -> Any:
    """A JSON merge patch that keeps the items which `patch` does not name."""
    if isinstance(patch, dict):
        if _DIRECTIVE in patch:
            raise Rejected(f"For a custom resource, {_DIRECTIVE} works only in an item of a list.")
        there = current if isinstance(current, dict) else {}
        return {key: as_merge_patch(value, there.get(key)) for key, value in patch.items()}
    return _merged(current, patch) if isinstance(patch, list) else patch


def _merged(current: Any, patch: Any) -> Any:
    """The whole new value, as a merge patch must give it inside a list."""
    if isinstance(patch, dict):
        result = dict(current) if isinstance(current, dict) else {}
        for key, value in patch.items():
            if value is None:
                result.pop(key, None)
            else:
                result[key] = _merged(result.get(key), value)
        return result
    if not isinstance(patch, list):
        return patch
    if (whole := {_DIRECTIVE: "replace"}) in patch:
        return [item for item in patch if item != whole]
    if not (patch and _by_name(patch) and _by_name(current or [])):
        return patch
    items = {item["name"]: item for item in current or []}
    for item in patch:
        if item.get(_DIRECTIVE) == "delete":
            items.pop(item["name"], None)
        else:
            items[item["name"]] = _merged(items.get(item["name"]), item)
    return list(items.values())


def _by_name(items: Any) -> bool:
    if not (isinstance(items, list) and all(isinstance(item, dict) for item in items)):
        return False
    names = [item.get("name") for item in items]
    return all(isinstance(name, str) for name in names) and len(set(names)) == len(names)
