"""Checking arguments against a tool's input schema, more strictly than JSON Schema does."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import jsonschema_rs

from approvals.types import Json
from gateway.config import pointers
from gateway.policy import values

from . import patterns

Place = tuple[str | int, ...]
# The library builds a list of errors all at once, at about 2 KB each, so values are counted first.
MOST_EXPLAINED = 20_000


class Unenforceable(Exception):
    pass


def _validator(schema: Json) -> jsonschema_rs.Validator:
    # The linear engine knows no lookahead, which real schemas use.
    engines: list[dict[str, Any]] = [
        {"pattern_options": patterns.LINEAR},
        {"pattern_options": patterns.BACKTRACKING, "keywords": {"pattern": patterns.Keyword}},
    ]
    for engine in engines:
        try:
            return jsonschema_rs.validator_for(
                schema, offline=True, validate_formats=True, mask="it", **engine
            )
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            problem = str(error).splitlines()[0][:300]
    raise Unenforceable(f"its input schema cannot be enforced: {problem}")


class Checker:
    def __init__(self, schema: Json) -> None:
        self.schema = schema
        self._validator = _validator(schema)

    def check(self, arguments: Json, unknown: Sequence[Place] = ()) -> None:
        """The values at `unknown` only stand in for real ones, which are checked when they come."""
        # Rationed apart, so that a costly key is refused before the library matches it unrationed.
        with patterns.rationed():
            self._refuse_undeclared(arguments, [self.schema], ())
        try:
            with patterns.rationed():
                if (unknown or self._has_choices) and has_more_values(arguments, MOST_EXPLAINED):
                    if self.accepts(arguments):
                        return
                    problem = f"past {MOST_EXPLAINED:,} values, the field at fault is not sought"
                    raise values.invalid((), f"do not fit the tool's schema; {problem}")
                if not unknown:
                    self._validator.validate(arguments)
                for found in self._validator.iter_errors(arguments) if unknown else ():
                    if not any(_is_about(found, place) for place in unknown):
                        raise found
        except jsonschema_rs.ValidationError as error:
            raise values.invalid(tuple(error.instance_path), error.message[:500]) from None

    @cached_property
    def _has_choices(self) -> bool:
        """The error of a choice holds all the errors of each alternative."""
        return bool(re.search(r'"(anyOf|oneOf)": \[', json.dumps(self.schema)))

    def errors(self, arguments: Json) -> Iterator[jsonschema_rs.ValidationError]:
        """By JSON Schema alone. Call `ration_keys` first, and this within `patterns.rationed`."""
        return self._validator.iter_errors(arguments)

    def accepts(self, arguments: Json) -> bool:
        """Whether it has no `errors`."""
        return self._validator.is_valid(arguments)

    def ration_keys(self, arguments: Json) -> None:
        with patterns.rationed():
            self._refuse_undeclared(arguments, [self.schema], (), refusing=False)

    def about(self, place: Place, *, others: bool = False) -> list[Json]:
        """Every schema that speaks of the value there. `others`: also as the value of a map."""
        parts = list(self._parts([self.schema]))
        for key in place:
            inner = list(
                _item_schemas(parts, key) if isinstance(key, int) else _field_schemas(parts, key)
            )
            if others and not inner:
                inner = [part.get("additionalProperties") for part in parts]
            parts = list(self._parts(inner))
        return parts

    def _refuse_undeclared(
        self, value: Any, schemas: list[Any], place: Place, *, refusing: bool = True
    ) -> None:
        """A target drops a misspelt field in silence, and then does something else."""
        parts = list(self._parts(schemas))
        if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
            for index, item in enumerate(value):
                inner = list(_item_schemas(parts, index))
                self._refuse_undeclared(item, inner, (*place, index), refusing=refusing)
        elif isinstance(value, dict):
            # Below the top, `properties: {}` is how generators write "any object".
            listing = [p for p in parts if p.get("properties") or (not place and "properties" in p)]
            closed = refusing and listing and not any(map(_allows_others, parts))
            for key, item in value.items():
                declared = list(_field_schemas(parts, key))
                if closed and not declared:
                    raise values.invalid((*place, key), "is not a field of this tool")
                if isinstance(item, dict | list):
                    inner = declared or [part.get("additionalProperties") for part in parts]
                    self._refuse_undeclared(item, inner, (*place, key), refusing=refusing)

    def _parts(self, schemas: list[Any]) -> Iterator[Json]:
        """Every schema that speaks about one value, through references and combinations."""
        waiting, seen = list(schemas), set()
        while waiting:
            schema = waiting.pop()
            if not isinstance(schema, dict) or id(schema) in seen:
                continue
            seen.add(id(schema))
            yield schema
            if isinstance(schema.get("$ref"), str):
                waiting.append(resolve(self.schema, schema["$ref"]))
            for keyword in ("allOf", "anyOf", "oneOf"):
                waiting += schema.get(keyword, ())
            waiting += [schema.get("then"), schema.get("else")]
            waiting += schema.get("dependentSchemas", {}).values()


def has_more_values(arguments: Json, most: int) -> bool:
    found: list[Any] = [arguments]
    for value in found:
        if isinstance(value, dict | list):
            found += value.values() if isinstance(value, dict) else value
        if len(found) > most:
            return True
    return False


def resolve(root: Json, reference: str) -> Any:
    """None if it leads nowhere."""
    if reference != "#" and not reference.startswith("#/"):
        return next(_anchored(root, reference), None)
    try:
        return pointers.resolve(root, reference)
    except LookupError:
        return None


def _is_about(error: jsonschema_rs.ValidationError, place: Place) -> bool:
    """A choice among schemas fails as a whole, further out than the value that is at fault."""
    where = tuple(error.instance_path)
    around = place[: len(where)] == where and error.schema_path[-1:] in (["anyOf"], ["oneOf"])
    return around or where[: len(place)] == place


def _anchored(schema: Any, reference: str) -> Iterator[Json]:
    if isinstance(schema, dict):
        if reference in (schema.get("$id"), f"#{schema.get('$anchor')}"):
            yield schema
        schema = list(schema.values())
    for item in schema if isinstance(schema, list) else ():
        yield from _anchored(item, reference)


def _allows_others(schema: Json) -> bool:
    keywords = ("additionalProperties", "unevaluatedProperties")
    return any(schema.get(keyword, False) is not False for keyword in keywords)


def _field_schemas(parts: list[Json], key: str) -> Iterator[Any]:
    for part in parts:
        if key in part.get("properties", ()):
            yield part["properties"][key]
        for pattern, schema in part.get("patternProperties", {}).items():
            if patterns.matches(pattern, key):
                yield schema


def _item_schemas(parts: list[Json], index: int) -> Iterator[Any]:
    for part in parts:
        items = part.get("items")
        leading = items if isinstance(items, list) else part.get("prefixItems", ())
        yield leading[index] if index < len(leading) else part.get("additionalItems", items)
