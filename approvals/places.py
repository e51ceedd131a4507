"""Where a value stands among nested arguments."""

from collections.abc import Container, Iterator, Mapping
from typing import Any

Place = tuple[str, ...]


def named(name: str, fields: Container[str]) -> Place:
    """`a.b` names a nested field, unless there is a field of that very name."""
    return (name,) if name in fields else tuple(name.split("."))


def leaves(fields: Mapping[str, Any], parents: Place = ()) -> Iterator[tuple[Place, Any]]:
    """Only objects are taken apart. A list, or an empty object, is one value."""
    for name, value in fields.items():
        if isinstance(value, dict) and value:
            yield from leaves(value, (*parents, name))
        else:
            yield (*parents, name), value
