"""The schema dialects of Swagger 2.0, OpenAPI 3.0 and 3.1, as self-contained JSON Schema."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from approvals.types import Json

from .document import BadDocument, Document, mapping, sequence, words

MAX_DEPTH = 40
MAX_PARTS = 200
# Over all tools, each of which carries its own copy of the schemas that it uses.
MAX_SCHEMAS = 500_000

_TYPES = ("object", "array", "string", "integer", "number", "boolean", "null")
_ONE = ("items", "additionalProperties", "unevaluatedProperties", "propertyNames", "contains")
_ONE_IN_PLACE = ("not", "if", "then", "else")
_MANY_IN_PLACE = ("allOf", "anyOf", "oneOf")


def _number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 2**53


def _count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 2**53


def _plain(value: Any, depth: int = 0) -> bool:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return depth < 8 and all(_plain(item, depth + 1) for item in items)
    return type(value) not in (int, float) or _number(value)


def _bound(key: str, value: Any) -> Any:
    """Generators write bounds as "5" or 5.0 too. Dropping one would let more through in silence."""
    if value is None or isinstance(value, bool):
        return value
    try:
        number = float(value)
    except OverflowError:
        return None
    except (TypeError, ValueError):
        number = math.nan
    if math.isnan(number):
        raise BadDocument(f"a schema's {key} is {str(value)[:40]!r}, which is not a number")
    return int(number) if number.is_integer() else number


_LIMITS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
_BOUNDS = (*_LIMITS, *_COUNTS, "multipleOf")
# Whatever is not listed is dropped: `$id` and `$schema` above all, which move references.
_KEPT: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(("title", "description", "format", "pattern"), lambda v: isinstance(v, str)),
    **dict.fromkeys(_LIMITS, _number),
    **dict.fromkeys(_COUNTS, _count),
    **dict.fromkeys(("uniqueItems", "readOnly", "writeOnly"), lambda v: v is True),
    **dict.fromkeys(("const", "default"), _plain),
    "multipleOf": lambda value: _number(value) and value > 0,
    "enum": lambda value: isinstance(value, list) and bool(value) and _plain(value),
}


@dataclass
class Converted:
    schema: Any = None
    uses: set[str] = field(default_factory=set)
    size: int = 0


class Schemas:
    """Each named schema is converted once and stays a reference, so cycles cost nothing."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self._named: dict[str, Converted] = {}
        self._names: dict[str, str] = {}
        self._taken: set[str] = set()
        self._left = MAX_SCHEMAS

    def convert(self, node: Any) -> Converted:
        converted = Converted()
        converted.schema = self._convert(node, converted, 0)
        return converted

    def definitions(self, used: Iterable[Converted]) -> Json:
        """The `$defs` that these schemas need."""
        found: Json = {}
        waiting = [reference for each in used for reference in self._in_order(each.uses)]
        while waiting:
            reference = waiting.pop()
            if self._names[reference] in found:
                continue
            if reference not in self._named:
                self._named[reference] = self.convert(self.document.look_up(reference))
            converted = self._named[reference]
            self._spend(converted.size)
            found[self._names[reference]] = converted.schema
            waiting += self._in_order(converted.uses)
        return dict(sorted(found.items()))

    def flatten(self, node: Any) -> Json:
        """One schema with the properties of all that it is made of, for comparing shapes."""
        flat: Json = {}
        properties: Json = {}
        waiting = [node]
        for _ in range(MAX_PARTS):
            self._spend(1)
            part = self.document.follow(waiting.pop())
            flat, properties = part | flat, mapping(part.get("properties")) | properties
            waiting += sequence(part.get("allOf"))
            if not waiting:
                return flat | {"properties": properties}
        raise BadDocument(f"a schema is made of itself, or of over {MAX_PARTS} others, by allOf")

    def _spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise BadDocument("its schemas expand to too much; cut it down to the paths you need")

    def _in_order(self, references: set[str]) -> Iterable[str]:
        """It differs between processes, and with it the numbers that colliding names get."""
        return references

    def _suffix(self, reference: str) -> str:
        return str(len(self._taken))

    def _name(self, reference: str) -> str:
        if reference not in self._names:
            name = re.sub(r"[^A-Za-z0-9_.-]", "_", reference.rpartition("/")[2])[:80] or "_"
            if name in self._taken:
                name = f"{name}:{self._suffix(reference)}"
            self._names[reference] = name
            self._taken.add(name)
        return self._names[reference]

    def _convert(self, node: Any, into: Converted, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise BadDocument(f"a schema is nested deeper than {MAX_DEPTH} levels")
        if not isinstance(node, dict):
            return node if isinstance(node, bool) else {}
        into.size += 1
        self._spend(1)
        given = {k: _bound(k, v) if k in _BOUNDS else v for k, v in node.items() if k in _KEPT}
        schema = {key: value for key, value in given.items() if _KEPT[key](value)}
        schema |= self._children(node, into, depth + 1)
        if "$ref" in node:
            self.document.follow(node)
            into.uses.add(node["$ref"])
            schema["$ref"] = f"#/$defs/{self._name(node['$ref'])}"
        if kinds := types(node):
            schema["type"] = kinds[0] if len(kinds) == 1 else kinds
        for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
            if node.get(exclusive) is True and bound in schema:
                schema[exclusive] = schema.pop(bound)
        if required := self._required(node):
            schema["required"] = required
        if node.get("nullable") is True or node.get("x-nullable") is True:
            return _or_null(schema)
        return schema

    def _children(self, node: Json, into: Converted, depth: int) -> Json:
        children: Json = {}
        for key, value in node.items():
            if key in _ONE or key in _ONE_IN_PLACE:
                children[key] = self._convert(value, into, depth)
            elif key in (*_MANY_IN_PLACE, "prefixItems") and sequence(value):
                children[key] = [self._convert(item, into, depth) for item in value]
            elif key in ("properties", "patternProperties") and mapping(value):
                children[key] = {k: self._convert(item, into, depth) for k, item in value.items()}
        return children

    def _required(self, node: Json) -> list[str]:
        """A read-only property is required only of replies."""
        properties = mapping(node.get("properties"))
        names = dict.fromkeys(n for n in sequence(node.get("required")) if isinstance(n, str))
        return [
            n for n in names if self.document.follow(properties.get(n)).get("readOnly") is not True
        ]


def types(schema: Json) -> list[str]:
    declared = schema.get("type")
    if declared is None or declared in _TYPES:
        return [declared] if declared else []
    named = {words(kind).lower() for kind in sequence(declared) or [declared]}
    return [kind for kind in _TYPES if kind in named]


def _or_null(schema: Json) -> Json:
    if schema.keys() & {"$ref", "enum", "const", *_MANY_IN_PLACE}:
        return {"anyOf": [schema, {"type": "null"}]}
    if "type" in schema:
        schema["type"] = list(dict.fromkeys([*types(schema), "null"]))
    return schema
