"""What a style asks of a value, as a schema that is laid over the document's."""

from dataclasses import dataclass, field
from typing import Any

from approvals.types import Json

from ..schemas import types
from ..styles import KEY
from ..tools import given
from .shapes import NESTED, SCALARS, Shape

_MADE_OF = ("allOf", "anyOf", "oneOf")
_SAYS_A_KIND = {"type", "$ref", "enum", "const", "properties", "items", *_MADE_OF}
PART_KEY = r'^[^\[\]"\\\x00-\x1f]+$'  # fit for brackets and for the name of a part
ODD_KEYS = "a key that is empty or holds a square bracket, or in multipart a quote"
ANY_FIELD = "form:field"  # no name of the document's has this form


@dataclass
class Fit:
    """`limits` say what the document allows and `schema` does not."""

    schema: Json = field(default_factory=dict)
    limits: list[str] = field(default_factory=list)
    impossible: bool = False


def in_path(shape: Shape, how: Json) -> Fit:
    """A path has no way to leave a value out."""
    if not how:
        fit = Fit(limits=[] if shape.kinds else ["as a list or an object"])
        fit.schema = _item(shape, "", Fit())
        return fit
    fit = Fit() if how["style"] == "json" else flat(shape, how, [], filled=True)
    kinds = [kind for kind in fit.schema.get("type", sorted(shape.kinds)) if kind != "null"]
    fit.schema["type"] = kinds or sorted(SCALARS | NESTED)
    return fit


def flat(shape: Shape, how: Json, taken: list[str], *, filled: bool = False) -> Fit:
    """For a style that has one level. `filled` refuses the empty values that would vanish."""
    fit, kinds = Fit(), set(shape.kinds or {*SCALARS, "array"})
    marks = how.get("separator", "")[:1]
    if "array" in kinds:
        if _only_nested(shape.items):
            kinds.remove("array")
            fit.limits.append("as a list of lists or objects")
        else:
            fit.schema |= given(items=_item(shape.items, marks, fit), minItems=int(filled))
    if not shape.kinds:
        fit.limits.append("as an object")
    if "object" in kinds:
        fit.schema |= _object(shape, how, taken, fit) | given(minProperties=int(filled))
    if kinds != shape.kinds or not all(map(types, shape.parts)):
        fit.schema["type"] = [*sorted(kinds), "null"]
    fit.impossible, fit.limits = not kinds, list(dict.fromkeys(fit.limits))
    return fit


def _object(shape: Shape, how: Json, taken: list[str], fit: Fit) -> Json:
    marks = how.get("separator", "")[:1]

    def value(inner: Shape) -> Json:
        if marks or "array" not in inner.kinds:
            return _item(inner, marks, fit)
        items = _item(inner.items, "", fit)
        return _item(inner, "", fit, SCALARS | {"array"}) | given(items=items)

    in_keys = marks + "=" * bool(how.get("equals")) if marks else "[]"
    names: Json = {"pattern": _without(in_keys, "+")}
    if taken and not marks:
        names["not"] = {"enum": taken}
    if unfit := [n for n in shape.fields if set(n) & set(in_keys) or (not marks and n in taken)]:
        fit.limits.append(f"with the field {unfit[0]}")
    elif shape.others:
        fit.limits.append(f"with a key that is empty, is taken, or holds any of {in_keys!r}")
    return given(
        properties=given(**{name: value(inner) for name, inner in shape.fields.items()}),
        additionalProperties=shape.others and value(shape.others),
        propertyNames=(shape.others or unfit) and names,
    )


def _item(shape: Shape, marks: str, fit: Fit, allowed: frozenset[str] = SCALARS) -> Json:
    if marks == ".":
        allowed -= {"number"}
    schema: Json = {}
    if not shape.kinds or shape.kinds - allowed or not all(map(_is_strict, shape.parts)):
        schema["type"] = sorted(allowed)
    if not shape.kinds:
        fit.limits.append("with lists or objects inside it")
    elif shape.kinds - allowed:
        fit.limits.append(f"with a value of type {min(shape.kinds - allowed)} inside it")
    elif any(map(_is_nullable, shape.parts)):
        fit.limits.append("with a null inside it")
    if marks and shape.may_hold(marks):
        schema["pattern"] = _without(marks, "*")
        fit.limits.append(f"with {marks!r} inside an item")
    return schema


def _is_strict(part: Json) -> bool:
    return bool(types(part)) and not _is_nullable(part)


def _is_nullable(part: Json) -> bool:
    return bool(part.get("nullable") or part.get("x-nullable")) or "null" in types(part)


def _only_nested(shape: Shape) -> bool:
    return bool(shape.kinds) and shape.kinds <= NESTED


def _without(marks: str, repeat: str) -> str:
    escaped = "".join({"[": r"\[", "]": r"\]", "\t": r"\t"}.get(mark, mark) for mark in marks)
    return f"^[^{escaped}]{repeat}$"


def laid_over(schema: Any, more: Json) -> Any:
    """Both must hold. Written in place where that is possible, because it reads better."""
    if schema is False or not more:
        return schema
    merged = dict(schema) if isinstance(schema, dict) else {}
    for key, value in more.items():
        if key == "properties":
            ours = merged.get(key, {})
            merged[key] = ours | {n: laid_over(ours.get(n), each) for n, each in value.items()}
        elif key not in merged:
            merged[key] = value
        elif key in ("items", "additionalProperties", "propertyNames"):
            merged[key] = laid_over(merged[key], value)
        elif key == "type" and (both := _common(types(merged), types(more))):
            merged[key] = both[0] if len(both) == 1 else both
        elif key in ("minItems", "minProperties"):
            merged[key] = max(merged[key], value)
        elif merged[key] != value:
            merged["allOf"] = [*merged.get("allOf", ()), {key: value}]
    if "items" in more and "prefixItems" in merged:
        merged["prefixItems"] = [laid_over(each, more["items"]) for each in merged["prefixItems"]]
    return merged


def _common(ours: list[str], theirs: list[str]) -> list[str]:
    both = [kind for kind in ours if kind in theirs]
    whole = {"integer", "number"} & {*ours} and {"integer", "number"} & {*theirs}
    return [*both, "integer"] if whole and not {"integer", "number"} & {*both} else both


class Brackets:
    """For the style `deep`: no key at any depth may hold a bracket."""

    def __init__(self, key: str = KEY) -> None:
        self.names = {"pattern": key}
        self.anything = {"$ref": f"#/$defs/{ANY_FIELD}"}
        self.used = False  # `anything` is referred to
        self.narrows = False

    def definitions(self, named: Json) -> Json:
        named = {name: self.narrowed(schema, alone=False) for name, schema in named.items()}
        if not self.used:
            return named
        inner = {"additionalProperties": self.anything, "items": self.anything}
        return named | {ANY_FIELD: {"propertyNames": self.names} | inner}

    def narrowed(self, schema: Any, *, alone: bool = True) -> Any:
        """Unless `alone`, another schema may list the fields, and this must not allow more."""
        if schema is False:
            return schema
        schema = dict(schema) if isinstance(schema, dict) else {}
        if alone and not schema.keys() & {*_SAYS_A_KIND, "additionalProperties"}:
            self.used = self.narrows = True
            return schema | self.anything
        alone = alone and not schema.keys() & {"$ref", *_MADE_OF}
        unlisted = "object" in types(schema) and not schema.get("properties")
        if alone and unlisted:
            schema.setdefault("additionalProperties", True)
        if "array" in types(schema) and not schema.keys() & {"$ref", *_MADE_OF}:
            schema.setdefault("items", True)
        for key in schema.keys() & {"items", "additionalProperties"}:
            schema[key] = self.narrowed(schema[key])
        for key in schema.keys() & {"properties", "patternProperties"}:
            schema[key] = {name: self.narrowed(each) for name, each in schema[key].items()}
        for key in schema.keys() & {*_MADE_OF}:
            schema[key] = [self.narrowed(e, alone=alone and key != "allOf") for e in schema[key]]
        if unlisted or schema.get("additionalProperties") or "patternProperties" in schema:
            self.narrows = True
            return laid_over(schema, {"propertyNames": self.names})
        return schema
