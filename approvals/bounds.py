"""The arguments that a standing approval admits.

Each field has one of `{"equals": value}`, `{"one_of": [values]}`, `{"min": n, "max": n}` and
`{"any": true}`. Nested fields are named like `body.title`.
"""

import json
from typing import Any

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
    allowed = bound["one_of"] if "one_of" in bound else [bound["equals"]]
    return canonical.dumps(value) in map(canonical.dumps_anything, allowed)
