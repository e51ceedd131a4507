"""The arguments that a standing approval admits.

Each field has one of `{"equals": value}`, `{"one_of": [values]}`, `{"min": n, "max": n}` and
`{"any": true}`. Nested fields are named like `body.title`.
"""

import json
from typing import Any, Literal

from audit import canonical

from . import places
from .types import Json


def fields(arguments: Json) -> Json:
    return {".".join(map(_step, place)): value for place, value in places.leaves(arguments)}


def complete(bounds: Json, arguments: Json) -> Json:
    """Bounds for every field: one that was left out must stay as it is. Raises ValueError."""
    values = fields(arguments)
    for name, bound in bounds.items():
        if name not in values:
            raise ValueError(f"{name} is not an argument of this call.")
        if not _well_formed(bound):
            raise ValueError(f"{name}: give equals, one_of, min and max, or any.")
    return {name: bounds.get(name, {"equals": value}) for name, value in values.items()}


def admit(bounds: Json, arguments: Json) -> bool:
    values = fields(arguments)
    return set(values) <= set(bounds) and all(
        "any" in bound or (name in values and _within(bound, values[name]))
        for name, bound in bounds.items()
    )


def overlap(one: Json, other: Json) -> bool:
    """Whether some arguments are admitted by both."""
    return all(
        # A field that only one of them knows must be left out, which only `any` allows.
        _intersect(one[name], other[name])
        if name in one and name in other
        else "any" in (one.get(name) or other[name])
        for name in {*one, *other}
    )


def at_end(bounds: Json, arguments: Json, end: Literal["min", "max"]) -> Json:
    """The arguments with each range at that end, and without those that may vary otherwise."""
    found: Json = {}
    for place, value in places.leaves(arguments):
        bound = bounds[".".join(map(_step, place))]
        if "equals" in bound or end in bound:
            holder = found
            for parent in place[:-1]:
                holder = holder.setdefault(parent, {})
            holder[place[-1]] = bound.get(end, value)
    return found


def _intersect(one: Json, other: Json) -> bool:
    if "any" in one or "any" in other:
        return True
    if "min" in one and "min" in other:
        return bool(one["min"] <= other["max"] and other["min"] <= one["max"])
    listing, second = (other, one) if "min" in one else (one, other)
    return any(_within(second, value) for value in _listed(listing))


def _listed(bound: Json) -> list[Any]:
    return list(bound["one_of"]) if "one_of" in bound else [bound["equals"]]


def _step(key: str) -> str:
    """Quoted, a key with a dot cannot pass for a nested field."""
    return json.dumps(key) if "." in key or '"' in key else key


def _well_formed(bound: Any) -> bool:
    match bound:
        case {"min": int() | float() as low, "max": int() | float() as high}:
            return len(bound) == 2 and low <= high
        case {"equals": _} | {"one_of": [_, *_]} | {"any": True}:
            return len(bound) == 1
    return False


def _within(bound: Json, value: Any) -> bool:
    if "min" in bound:
        return type(value) in (int, float) and bool(bound["min"] <= value <= bound["max"])
    return canonical.dumps(value) in map(canonical.dumps_anything, _listed(bound))
