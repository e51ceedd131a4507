"""A value as the names and texts of a query, a form or a path, in one of OpenAPI's styles.

| `style` | A list | An object |
|---|---|---|
| `exploded` | `a=1&a=2` | `x=1&y=2` |
| `joined` | `a=1,2` | `a=x,1,y,2`, or with `equals` `x=1,y=2` |
| `deep` | `a[0]=1&a[1]=2` | `a[x]=1`, to any depth |
| `json` | `a=[1,2]` | `a={"x":1}` |
| none, in a form | `a=1&a=2` | `a={"x":1}` |

As in RFC 6570, a null, an empty list and an empty object give nothing, except inside JSON.
"""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from approvals.types import Json

from .paths import BadRequest

# With a bracket, a key could spell a field that the schema and the rules never saw.
KEY = r"^[^\[\]]+$"

Pairs = Iterator[tuple[str, str]]


def pairs(name: str, value: Any, how: Json, taken: Collection[str] = ()) -> Pairs:
    """`taken` are the names beside this one, which an exploded object must not set."""
    if value is None:
        return
    match how.get("style"):
        case "json":
            yield name, as_json(value)
        case "deep":
            yield from _bracketed(name, value)
        case "joined":
            if value not in ([], {}):
                yield name, joined(value, how, name)
        case "exploded" if isinstance(value, dict):
            for key, item in sorted(value.items()):
                if check_key(key, name) != name and key in taken:
                    raise BadRequest(f"{name}.{key} is a parameter of its own")
                yield from ((key, text(each, f"{name}.{key}")) for each in items(item))
        case "exploded":
            yield from ((name, text(item, name)) for item in items(value))
        case _:
            for item in items(value):
                yield name, as_json(item) if isinstance(item, dict | list) else text(item, name)


def joined(value: Any, how: Json, what: str) -> str:
    """Servers decode before they split, so no escape can protect a separator inside an item."""
    if not isinstance(value, dict | list):
        return text(value, what)

    def piece(item: Any, marks: str) -> str:
        if mark := next((mark for mark in marks if mark in text(item, what)), None):
            raise BadRequest(f"an item of {what} holds the separator {mark!r}")
        return text(item, what)

    separator: str = how["separator"]
    if isinstance(value, list):
        return separator.join(piece(item, separator[0]) for item in items(value))
    between = "=" if how.get("equals") else separator[0]
    return separator[0].join(
        piece(key, separator[0] + between) + between + piece(item, separator[0])
        for key, item in sorted(value.items())
        if item is not None
    )


def items(value: Any) -> list[Any]:
    return [item for item in (value if isinstance(value, list) else [value]) if item is not None]


def text(value: Any, what: str) -> str:
    if isinstance(value, dict | list):
        raise BadRequest(f"{what} must be text, a number, true or false")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value)


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def check_key(key: str, what: str) -> str:
    if not re.fullmatch(KEY, key):
        raise BadRequest(f"a key of {what} is empty or holds a square bracket")
    return key


def _bracketed(name: str, value: Any) -> Pairs:
    if isinstance(value, dict):
        for key, item in sorted(value.items()):
            yield from _bracketed(f"{name}[{check_key(key, name)}]", item)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _bracketed(f"{name}[{index}]", item)
    elif value is not None:
        yield name, text(value, name)
