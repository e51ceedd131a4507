"""Which texts and nulls have one reading."""

import copy
import json

import pytest

from gateway.catalog import conversion
from gateway.catalog.schemas import Checker
from gateway.policy.refusals import Refusal

ID = 1917043659912705297
INTEGER, NUMBER, TEXT = ({"type": kind} for kind in ("integer", "number", "string"))
BOOLEAN, NULL = {"type": "boolean"}, {"type": "null"}


def listed(items):
    return {"type": "array", "items": items}


def fields(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def closed(required=(), **properties):
    return fields(required, **properties) | {"additionalProperties": False}


def read(schema, value, **options):
    definitions = {"n": INTEGER, "tree": fields(n=INTEGER, next={"$ref": "#/$defs/tree"})}
    checker, given = Checker(fields(f=schema) | {"$defs": definitions}), {"f": value}
    untouched = copy.deepcopy(given)
    arguments = conversion.convert(checker, given, **options).arguments
    assert given == untouched
    checker.check(arguments)
    return arguments


PETS = [
    closed(["kind"], kind={"const": "cat"}, age=INTEGER, lives=INTEGER),
    closed(["kind"], kind={"const": "dog"}, age=TEXT, good=BOOLEAN),
]


@pytest.mark.parametrize(
    ("schema", "given", "meant"),
    [
        (INTEGER, "5", 5),
        (INTEGER, "-5", -5),
        (INTEGER, str(ID), ID),
        (INTEGER, str(2**64 - 1), 2**64 - 1),
        (INTEGER, str(-(2**63)), -(2**63)),
        (NUMBER, "0.1", 0.1),
        (NUMBER, "5", 5),
        (BOOLEAN, "false", False),
        ({"enum": [1, 2]}, "2", 2),
        ({"const": True}, "true", True),
        (listed(TEXT), '["a"]', ["a"]),
        (listed(INTEGER), ["1", 2], [1, 2]),
        (listed(INTEGER), f'["1", {ID}]', [1, ID]),
        (fields(a=INTEGER, b=TEXT, c=TEXT), '{"a": "1", "b": "2", "c": null}', {"a": 1, "b": "2"}),
        (fields(**{"0": INTEGER}), {"0": "1"}, {"0": 1}),
        ({"additionalProperties": INTEGER}, {"x": "1"}, {"x": 1}),
        ({"additionalProperties": fields(a=TEXT)}, {"x": {"a": None}}, {"x": {}}),
        ({"prefixItems": [TEXT, INTEGER]}, ["1", "1"], ["1", 1]),
        ({"$ref": "#/$defs/n"}, "5", 5),
        ({"$ref": "#/$defs/tree"}, {"next": {"next": '{"n": "1"}'}}, {"next": {"next": {"n": 1}}}),
        ({"allOf": [NUMBER, {"minimum": 1}]}, "5", 5),
        ({"anyOf": [INTEGER, NULL]}, "5", 5),
        ({"anyOf": [INTEGER, NULL]}, "null", None),
        ({"oneOf": [INTEGER, BOOLEAN]}, "true", True),
        ({"anyOf": [{"enum": ["all"]}, INTEGER]}, "5", 5),
        ({"oneOf": PETS}, {"kind": "cat", "age": "3", "good": None}, {"kind": "cat", "age": 3}),
        (
            listed({"oneOf": PETS}),
            [{"kind": "dog", "age": "3", "good": "true"}] * 300,
            [{"kind": "dog", "age": "3", "good": True}] * 300,
        ),
        (
            {"anyOf": [fields(a=INTEGER | {"minimum": 9}, b=TEXT), fields(a=TEXT, b=INTEGER)]},
            {"a": "1", "b": "2"},
            {"a": "1", "b": 2},
        ),
    ],
)
def test_text_with_one_reading_is_converted(schema, given, meant):
    assert json.dumps(read(schema, given)) == json.dumps({"f": meant})


@pytest.mark.parametrize(
    ("schema", "given"),
    [
        (TEXT, "5"),
        (TEXT, ""),
        ({}, "true"),
        ({}, None),
        ({"type": ["integer", "string"]}, "5"),
        ({"anyOf": [listed(TEXT), TEXT]}, '["a"]'),
        ({"anyOf": [INTEGER, NULL]}, None),
    ],
)
def test_what_the_schema_accepts_stays_even_beside_what_is_converted(schema, given):
    assert read(fields(a=schema, b=INTEGER), {"a": given, "b": "1"}) == {"f": {"a": given, "b": 1}}


@pytest.mark.parametrize(
    ("schema", "given"),
    [
        (INTEGER, None),
        (INTEGER, ""),
        (TEXT, None),
        (TEXT | {"minLength": 1}, ""),
        (TEXT | {"format": "date"}, ""),
        ({"enum": ["a"]}, ""),
        ({"anyOf": [INTEGER, NULL]}, ""),
    ],
)
def test_null_or_a_refused_empty_text_is_not_given(schema, given):
    assert read(schema, given) == {}
    with pytest.raises(Refusal):
        read(schema, given, omitting=False)


@pytest.mark.parametrize(
    ("schema", "given"),
    [
        *(
            (INTEGER, t)
            for t in ("05", "+5", " 5", "5\n", "1.000", "1,000", "1_0", "1e3", "\u0665")
        ),
        *((INTEGER, t) for t in ("true", "null", "[5]", str(2**64), str(-(2**63) - 1), "9" * 5000)),
        *((NUMBER, t) for t in ("NaN", "1e999", "0.1234567890123456789", str(ID), "1e18")),
        *((BOOLEAN, given) for given in ("yes", "1", "True", 1)),
        *((listed(TEXT), t) for t in ("a", "a,b", "['a']", "[1]", "[" * 100_000, ["a", None])),
        (TEXT, 5),
        ({"enum": [1]}, "true"),
        (INTEGER | {"maximum": ID - 1}, str(ID)),
        (listed(NUMBER), f"[{ID}]"),
        (fields(a=INTEGER), '{"a": 1, "a": 2}'),
        (fields(a=INTEGER), '{"b": 1}'),
        (fields(a=INTEGER), {"b": None}),
        (closed(a=INTEGER), {"b": None}),
        (fields(["a"], a=INTEGER), {"a": None}),
        ({"additionalProperties": TEXT}, {"label": None}),
        ({"anyOf": [fields(a=INTEGER, b=TEXT), fields(a=TEXT, b=INTEGER)]}, {"a": "1", "b": "2"}),
        (listed(INTEGER), ["1"] * (conversion.MOST_VALUES + 1)),
    ],
    ids=lambda value: str(value)[:30],
)
def test_anything_else_is_refused(schema, given):
    with pytest.raises(Refusal):
        read(schema, given)


def test_the_refusal_names_what_is_still_wrong():
    with pytest.raises(Refusal, match=r"f\.b: "):
        read(fields(a=INTEGER, b=INTEGER), {"a": "1", "b": "many"})
