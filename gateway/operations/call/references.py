"""Arguments of a plan's step whose values come from an earlier step's result."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from approvals.types import Json
from gateway.config import pointers
from gateway.policy import values

Path = tuple[str | int, ...]
FROM = "$from"


@dataclass(frozen=True)
class Reference:
    path: Path
    step: str
    pointer: str | None  # None in an inverse, which its contract works out
    # Two values of the right type. Whatever comes out the same for both does not depend on it.
    stand_ins: tuple[Any, Any] = (None, None)

    @property
    def label(self) -> str:
        """What people are shown in its place. No slash, since it may stand in a URL's path."""
        if self.pointer is None:
            return f"(known once step {self.step} has run)"
        part = self.pointer[1:].replace("/", ".") or "the result"
        return f"({part} from step {self.step})"

    @property
    def name(self) -> str:
        return "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in self.path)[1:]

    def value_in(self, result: Any) -> Any:
        """Raises LookupError."""
        # To a JSON pointer `-1` is no index, though it is to Python.
        if any(
            part.startswith("-") and part[1:].isdigit() for part in str(self.pointer).split("/")
        ):
            raise LookupError(self.pointer)
        return pointers.resolve(result, "#" + quote(self.pointer or "", safe="/~"))


def load(stored: Iterable[Json]) -> list[Reference]:
    return [
        Reference(tuple(each["path"]), each["step"], each["pointer"], tuple(each["stand_ins"]))
        for each in stored
    ]


def find(value: Any, path: Path = ()) -> Iterator[Reference]:
    """Raises Refusal for one that is malformed."""
    if isinstance(value, dict) and FROM in value:
        step, pointer = value[FROM], value.get("pointer", "")
        texts = isinstance(step, str) and isinstance(pointer, str) and len(pointer) <= 200
        if not (path and texts and pointer[:1] in ("", "/") and value.keys() <= {FROM, "pointer"}):
            raise values.invalid(path, 'must be like {"$from": "STEP_ID", "pointer": "/number"}')
        yield Reference(path, step, pointer)
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from find(item, (*path, key))


def at(arguments: Any, path: Path) -> Any:
    """Raises LookupError."""
    try:
        for key in path:
            arguments = arguments[key]
    except TypeError:
        raise LookupError(path) from None
    return arguments


def filled(arguments: Json, given: Iterable[tuple[Reference, Any]]) -> Json:
    arguments = copy.deepcopy(arguments)
    for reference, value in given:
        at(arguments, reference.path[:-1])[reference.path[-1]] = value
    return arguments


def with_stand_ins(arguments: Json, found: Iterable[Reference], which: int = 0) -> Json:
    return filled(arguments, ((each, each.stand_ins[which]) for each in found))


def with_labels(arguments: Json, found: Iterable[Reference]) -> Json:
    return filled(arguments, ((each, each.label) for each in found))


def stand_ins(reference: Reference, schemas: list[Json]) -> tuple[Any, Any]:
    """For the schemas that speak of its place."""
    for schema in schemas:
        if choices := schema.get("enum"):
            return choices[0], choices[-1]
    declared = [each.get("type") for each in schemas]
    kinds = [k for each in declared for k in (each if isinstance(each, list) else [each]) if k]
    label = reference.label
    by_kind: dict[str, tuple[Any, Any]] = {
        "integer": (1, 2),
        "number": (1, 2),
        "boolean": (False, True),
        "array": ([], [label]),
        "object": ({}, {label: label}),
    }
    texts = label, f"another {label}"
    return texts if "string" in kinds else next((by_kind[k] for k in kinds if k in by_kind), texts)
