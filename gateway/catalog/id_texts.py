"""Letting a client that validates send a 64-bit integer as text, which it cannot round."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from approvals.places import Place
from approvals.types import Json
from gateway.config import integers

from . import composition
from .composition import mapping

DIGITS = {"type": "string", "pattern": "^-?[0-9]+$"}
# References can combine in ever new ways. Places nearer the top come first.
MOST_PLACES = 5000
# Most schemas give an integer no size, so an id is known by its name.
_NAME_OF_AN_ID = re.compile(r"((^|[^A-Za-z])(id|ID)|Id|[a-z]ID)s?(\[\])?$")
_LIMITS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_OF_ITEMS = ("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains")
_OF_OTHERS = ("additionalProperties", "unevaluatedProperties")
_STAY_OUTSIDE = ("title", "description", "default", "deprecated", "readOnly", "$id", "$anchor")


def accepted(schema: Json, named: Iterable[Place] = ()) -> Json:
    """Where the schema says that an integer has 64 bits or is an id, and at the places `named`."""
    named = [*named, *_required_ids(schema)]
    if not named and not any(map(_says_long, composition.every(schema))):
        return schema
    root = composition.detached(schema)
    values = [parts for parts in _each_value(root) if any(map(_says_long, parts))]
    values += [_at(root, place) for place in named]
    refusing = {id(part): part for parts in values for part in parts if _refuses_digits(part)}
    if not refusing:
        return schema
    long = {id(part) for parts in values for part in parts}
    for node in list(composition.every(root)):
        if _reaches(root, node.get("not"), long):
            del node["not"]
        if _reaches(root, node.get("if"), long):
            composition.either_outcome(node)
        if _reaches(root, node.get("oneOf"), long):
            composition.any_instead_of_one(node)
    for part in refusing.values():
        moved = {key: part.pop(key) for key in list(part) if key not in _STAY_OUTSIDE}
        part["anyOf"] = [moved, DIGITS]
    return root


def _says_long(part: Json) -> bool:
    limits = [part[key] for key in _LIMITS if type(part.get(key)) in (int, float)]
    listed = integers.scalars([part.get("enum"), part.get("const")])
    if any(abs(n) >= integers.FIRST_INEXACT for n in limits) or any(map(integers.is_long, listed)):
        return True
    return part.get("format") in ("int64", "uint64") and part.keys().isdisjoint(("maximum", "enum"))


def _required_ids(schema: Json) -> Iterator[Place]:
    """Without them the tool cannot be called at all. Others stay as the target wrote them."""
    lists = (part.get("required") for part in composition.in_place(schema, schema))
    names = {str(name) for listed in lists if isinstance(listed, list) for name in listed}
    for name in filter(_NAME_OF_AN_ID.search, names):
        parts = _at(schema, (name,))
        if any(map(_refuses_digits, parts)) and not any(map(_says_short, parts)):
            yield (name,)


def _says_short(part: Json) -> bool:
    bounded = not part.keys().isdisjoint(("maximum", "exclusiveMaximum", "enum", "const"))
    return bounded or part.get("format") in ("int8", "int16", "int32", "uint8", "uint16", "uint32")


def _refuses_digits(part: Json) -> bool:
    declared = part.get("type")
    kinds = declared if isinstance(declared, list) else [declared]
    listed = integers.scalars([part.get("enum"), part.get("const")])
    return ("integer" in kinds and "string" not in kinds) or any(map(integers.is_long, listed))


def _each_value(root: Json) -> Iterator[list[Json]]:
    """For each place in the arguments, the schemas that judge its value."""
    waiting: deque[Any] = deque([root])
    seen = set[frozenset[int]]()
    while waiting and len(seen) < MOST_PLACES:
        parts = list(composition.in_place(root, waiting.popleft()))
        if (key := frozenset(map(id, parts))) in seen:
            continue
        seen.add(key)
        yield parts
        names = dict.fromkeys(name for part in parts for name in mapping(part, "properties"))
        waiting += (_of_field(parts, name) for name in (*names, None))
        waiting.append([part.get(keyword) for part in parts for keyword in _OF_ITEMS])


def _of_field(parts: list[Json], name: str | None) -> list[Any]:
    """Every schema that may judge it. None stands for a field that no part declares."""
    found: list[Any] = []
    for part in parts:
        found += mapping(part, "patternProperties").values()
        if name is not None and name in (fields := mapping(part, "properties")):
            found.append(fields[name])
        else:
            found += map(part.get, _OF_OTHERS)
    return found


def _at(root: Json, place: Place) -> list[Json]:
    """A list is passed through, so that `ids` names each of its items."""
    parts = list(composition.in_place(root, root))
    for name in place:
        parts = list(composition.in_place(root, _of_field(parts, name)))
        parts += list(composition.in_place(root, [part.get("items") for part in parts]))
    return parts


def _reaches(root: Json, schema: Any, wanted: set[int]) -> bool:
    waiting, seen = [schema], set()
    while waiting:
        for node in composition.every(waiting.pop()):
            if id(node) in wanted:
                return True
            if (target := composition.referred(root, node)) and id(target) not in seen:
                seen.add(id(target))
                waiting.append(target)
    return False
