"""Changing what a schema says of one object, in each of the schemas that it is composed of."""

import copy
from collections.abc import Callable, Collection, Iterator
from typing import Any

from approvals.types import Json

from .schemas import resolve

DEFINITIONS = ("$defs", "definitions")
COMBINATIONS = ("allOf", "anyOf", "oneOf")
DEPENDENCIES = ("dependentSchemas", "dependentRequired", "dependencies")
_IN_PLACE = ("not", "if", "then", "else")
_BELOW = ("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains")
_BELOW_AN_OBJECT = ("additionalProperties", "unevaluatedProperties", "propertyNames")
_BY_NAME = ("properties", "patternProperties", *DEPENDENCIES, *DEFINITIONS)
# These judge an object as a whole, so any field that comes or goes can change their verdict.
_OF_ALL_FIELDS = (
    "minProperties",
    "maxProperties",
    "propertyNames",
    "patternProperties",
    "const",
    "enum",
)
_BESIDE_A_REFERENCE = ("$ref", "$schema", "$id", "title", "description", *DEFINITIONS)
# References can nest so that copying them never ends. Past either, they are left out.
MOST_COPIES, DEEPEST = 2000, 32

Change = Callable[[Json], None]


def every(schema: Any) -> Iterator[Json]:
    """It and all the schemas written inside it. Defaults and examples are data, not schemas."""
    waiting = [schema]
    while waiting:
        if isinstance(node := waiting.pop(), list):
            waiting += node
        elif isinstance(node, dict):
            yield node
            waiting += (
                node.get(k) for k in (*COMBINATIONS, *_IN_PLACE, *_BELOW, *_BELOW_AN_OBJECT)
            )
            waiting += (each for k in _BY_NAME for each in mapping(node, k).values())


def in_place(root: Json, schema: Any) -> Iterator[Json]:
    """Every schema that judges the same value, those under `not` and `if` too."""
    waiting, seen = [schema], set()
    while waiting:
        if isinstance(node := waiting.pop(), list):
            waiting += reversed(node)
        elif isinstance(node, dict) and id(node) not in seen:
            seen.add(id(node))
            yield node
            waiting += (node.get(keyword) for keyword in (*COMBINATIONS, *_IN_PLACE))
            waiting += (each for k in DEPENDENCIES for each in mapping(node, k).values())
            waiting.append(referred(root, node))


def field_names(schema: Json) -> list[str]:
    parts = in_place(schema, schema)
    return list(dict.fromkeys(name for part in parts for name in mapping(part, "properties")))


def mapping(node: Json, keyword: str) -> Json:
    found = node.get(keyword)
    return found if isinstance(found, dict) else {}


def referred(root: Json, node: Json) -> Any:
    if not isinstance(reference := node.get("$ref"), str):
        return None
    address, mark, fragment = reference.partition("#")
    return resolve(root, mark + fragment if mark and address == root.get("$id") else reference)


def any_instead_of_one(node: Json) -> None:
    """Once its alternatives accept more, two of them may accept the same value."""
    if "oneOf" in node and "anyOf" in node:
        node["allOf"] = [*node.get("allOf", ()), {"anyOf": node.pop("oneOf")}]
    elif "oneOf" in node:
        node["anyOf"] = node.pop("oneOf")


def either_outcome(node: Json) -> None:
    """For an `if` that cannot be decided yet. It stays, because it may declare fields."""
    node["if"] = {"anyOf": [node["if"], {}]}
    node["then"] = {"anyOf": [node.get("then", {}), node.pop("else", {})]}


def detached(schema: Json) -> Json:
    """A copy whose pointers lead only to whole definitions, so that all else in it may move."""
    root = copy.deepcopy(schema)
    moved: dict[str, str] = {}
    waiting = list(every(root))
    if any(str(node.get("$id", "#"))[:1] != "#" for node in waiting[1:]):
        return root  # Its pointers start from several places.
    while waiting:
        node = waiting.pop()
        if not isinstance(reference := node.get("$ref"), str):
            continue
        _, *steps = reference.split("/")
        whole = len(steps) == 2 and steps[0] in DEFINITIONS
        if whole or not (reference == "#" or reference.startswith("#/")):
            continue
        if reference not in moved:
            target = copy.deepcopy(_as_a_part(resolve(schema, reference)))
            name = f"counterseal_{len(mapping(root, '$defs'))}"
            root["$defs"] = {**mapping(root, "$defs"), name: True if target is None else target}
            moved[reference] = f"#/$defs/{name}"
            waiting += every(target)
        node["$ref"] = moved[reference]
    return root


class Editor:
    """A definition may be used elsewhere too, so it is copied to where it must change."""

    def __init__(self, schema: Json, *, opens: bool = False) -> None:
        """`opens`: its changes declare the fields in each part that allows no others."""
        self._root, self._opens = detached(schema), opens
        self._copies = 0
        # Up to draft 7, whatever stands beside `$ref` is ignored.
        self._reference_alone = "/draft-0" in str(schema.get("$schema"))

    def edit(self, change: Change, names: Collection[str]) -> None:
        self._root = self.edited(self._root, change, names)

    def edited(
        self, schema: Any, change: Change, names: Collection[str], within: tuple[int, ...] = ()
    ) -> Any:
        """`change` gets a shallow copy of each part, and changes what it says of `names`."""
        if not isinstance(schema, dict):
            return schema
        node = dict(schema)
        target = referred(self._root, node)
        if target is not None and self._reference_alone:
            node = {key: node[key] for key in _BESIDE_A_REFERENCE if key in node}
        if self._turns_on(node.get("not"), names):
            del node["not"]
        if self._turns_on(node.get("if"), names):
            either_outcome(node)
        if self._turns_on(node.get("oneOf"), names):
            any_instead_of_one(node)

        def inner(part: Any) -> Any:
            return self.edited(part, change, names, within)

        node |= {k: list(map(inner, node[k])) for k in COMBINATIONS if k in node}
        node |= {k: inner(node[k]) for k in _IN_PLACE if k in node}
        for keyword in (k for k in DEPENDENCIES if mapping(node, k)):
            node[keyword] = {name: inner(part) for name, part in node[keyword].items()}
        change(node)
        if not isinstance(target, dict):
            return node
        self._copies += 1
        if id(target) in within or self._copies > MOST_COPIES or len(within) > DEEPEST:
            del node["$ref"]
            return node
        new = self.edited(target, change, names, (*within, id(target)))
        if new == target and not (self._reference_alone and schema is self._root):
            return node
        del node["$ref"]
        return _joined(node, _as_a_part(new))

    def result(self) -> Json:
        """Without the definitions that only their copies are left of: they show what is hidden."""
        root = dict(self._root)
        if "/draft-04" in str(root.get("$schema")):
            _without_empty_lists(root)
        return _without_unused_definitions(root) if self._copies else root

    def _turns_on(self, schema: Any, names: Collection[str]) -> bool:
        """Whether its verdict may change when these fields come or go."""
        judging = (*_OF_ALL_FIELDS, *(() if self._opens else _BELOW_AN_OBJECT))
        return any(
            not part.keys().isdisjoint(judging) or not _named_in(part).isdisjoint(names)
            for part in in_place(self._root, schema)
        )


def _without_unused_definitions(root: Json) -> Json:
    rest = {key: value for key, value in root.items() if key not in DEFINITIONS}
    waiting, used = [rest], set[int]()
    while waiting:
        for node in every(waiting.pop()):
            if "$dynamicRef" in node or ("$ref" in node and referred(root, node) is None):
                return root  # It may lead to any of them.
            if (target := referred(root, node)) is not None and id(target) not in used:
                used.add(id(target))
                waiting.append(target)
    for keyword in DEFINITIONS:
        if kept := {
            name: each
            for name, each in mapping(root, keyword).items()
            if not used.isdisjoint(map(id, (each, *every(each))))
        }:
            rest[keyword] = kept
    return rest


def _without_empty_lists(schema: Json) -> None:
    """Draft 4 allows no empty list of names."""
    for node in every(schema):
        if node.get("required") == []:
            del node["required"]
        if needs := mapping(node, "dependencies"):
            node["dependencies"] = {name: each for name, each in needs.items() if each != []}


def _named_in(part: Json) -> set[str]:
    lists = [part.get("required"), *(v for k in DEPENDENCIES for v in mapping(part, k).values())]
    listed = (name for each in lists if isinstance(each, list) for name in each)
    keys = (name for keyword in ("properties", *DEPENDENCIES) for name in mapping(part, keyword))
    return {name for name in (*listed, *keys) if isinstance(name, str)}


def _as_a_part(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    own = ("$schema", "$id", "$anchor", *DEFINITIONS)
    return {key: value for key, value in schema.items() if key not in own}


def _joined(node: Json, other: Json) -> Json:
    """As one schema where that means the same, since some clients take no `allOf` at the top."""
    judges = {key for key in node if key not in (*_BESIDE_A_REFERENCE, "type")}
    if not judges and node.get("type", other.get("type")) == other.get("type", node.get("type")):
        return {**other, **node}
    return {**node, "allOf": [*node.get("allOf", ()), other]}
