"""CEL functions behind the pairings that are suggested for partial updates."""

from typing import Any

from approvals.types import Json


def unless_clearing(fields: Json, before: Any) -> Json:
    """Nothing, if a null is sent for a field that is set: it may mean "clear" or "leave"."""
    state = before if isinstance(before, dict) else {}
    nulls = [name for name, value in fields.items() if value is None]
    return fields if all(name in state and state[name] is None for name in nulls) else {}


FUNCTIONS = (unless_clearing,)
