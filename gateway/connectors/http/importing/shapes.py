"""What a schema of the document says about the shape of a value."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from approvals.types import Json

from ..document import Document, mapping, sequence
from ..schemas import MAX_PARTS, types

SCALARS = frozenset({"string", "integer", "number", "boolean"})
NESTED = frozenset({"object", "array"})
_IMPLIED = {"properties": "object", "additionalProperties": "object", "items": "array"}
_OF_VALUE = {str: "string", int: "integer", float: "number", bool: "boolean"}
_OF_VALUE |= {dict: "object", list: "array"}


@dataclass(frozen=True)
class Shape:
    """Of a value that fits any of `nodes`."""

    document: Document
    nodes: list[Any]

    @cached_property
    def parts(self) -> list[Json]:
        """The schemas themselves, and all that they refer to or are made of."""
        found: dict[int, Json] = {}
        waiting = self.nodes[::-1]
        while waiting and len(found) < MAX_PARTS:
            part = self.document.follow(waiting.pop())
            if id(part) not in found:
                found[id(part)] = part
                for key in ("oneOf", "anyOf", "allOf"):
                    waiting += sequence(part.get(key))[::-1]
        return list(found.values())

    @cached_property
    def kinds(self) -> frozenset[str]:
        """The kinds of value that are named or implied, but for null. Empty for "anything"."""
        return frozenset(kind for part in self.parts for kind in _kinds(part)) - {"null"}

    @cached_property
    def items(self) -> "Shape":
        nodes = [part["items"] for part in self.parts if "items" in part]
        nodes += [node for part in self.parts for node in sequence(part.get("prefixItems"))]
        return Shape(self.document, nodes)

    @cached_property
    def fields(self) -> dict[str, "Shape"]:
        found: dict[str, list[Any]] = {}
        for part in self.parts:
            for name, node in mapping(part.get("properties")).items():
                found.setdefault(name, []).append(node)
        return {name: Shape(self.document, nodes) for name, nodes in found.items()}

    @cached_property
    def others(self) -> "Shape | None":
        """Of the undeclared fields, if the gate lets any through."""
        keys = ("additionalProperties", "unevaluatedProperties")
        nodes = [part[key] for part in self.parts for key in keys if key in part]
        nodes += [n for part in self.parts for n in mapping(part.get("patternProperties")).values()]
        if allowed := [node for node in nodes if node is not False]:
            return Shape(self.document, allowed)
        return None if nodes or self.fields else Shape(self.document, [])

    @property
    def is_plain_scalar(self) -> bool:
        """Most parameters are, and this is quick to tell."""
        kind = mapping(self.nodes[0]).get("type") if len(self.nodes) == 1 else None
        return isinstance(kind, str) and kind in SCALARS

    @property
    def is_file(self) -> bool:
        return any(
            part.get("type") == "file"
            or part.get("format") == "binary"
            or ("contentMediaType" in part and "contentEncoding" not in part)
            for part in self.parts
        )

    def may_hold(self, marks: str) -> bool:
        """Whether its text can have one of these characters."""
        if self.kinds and "string" not in self.kinds:
            return False
        listed = sequence(self.parts[0].get("enum")) if len(self.parts) == 1 else []
        return not listed or any(mark in str(value) for value in listed for mark in marks)


def _kinds(part: Json) -> list[str]:
    values = [part["const"]] if "const" in part else sequence(part.get("enum"))
    return (
        types(part)
        or [_OF_VALUE.get(type(value), "null") for value in values]
        or [kind for key, kind in _IMPLIED.items() if key in part]
    )
