import pytest

from gateway.catalog.schemas import Checker, Unenforceable
from gateway.policy.refusals import Refusal

POINT = {"type": "object", "properties": {"x": {}}}


def refusal(field, value, **root):
    try:
        Checker({"type": "object", "properties": {"f": field}, **root}).check({"f": value})
    except Refusal as error:
        return error.reason
    return None


@pytest.mark.parametrize(
    ("field", "value", "named"),
    [
        (POINT, {"y": 1}, "f.y"),
        ({"$ref": "#/$defs/point"}, {"y": 1}, "f.y"),
        ({"type": "array", "items": POINT}, [{"x": 1}, {"y": 1}], "f[1].y"),
        ({"anyOf": [POINT, {"type": "null"}]}, {"y": 1}, "f.y"),
        ({"additionalProperties": POINT}, {"any": {"y": 1}}, "f.any.y"),
        ({"type": "string", "pattern": "^[a-z]+$"}, "abc\n", "f"),
        ({"type": "string", "format": "email"}, "nobody", "f"),
        ({"type": "string", "pattern": "^(a+)+$"}, "a" * 5000 + "!", "f"),
        ({"type": "string", "pattern": "^(?=(a+)+\\1b)"}, "a" * 5000, "f"),
    ],
)
def test_it_is_refused_and_the_field_is_named(field, value, named):
    assert refusal(field, value, **{"$defs": {"point": POINT}}).startswith(f"{named}: ")


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ({"type": "object"}, {"y": 1}),
        ({**POINT, "additionalProperties": True}, {"y": 1}),
        ({"allOf": [POINT, {"properties": {"y": {}}}]}, {"x": 1, "y": 1}),
        ({**POINT, "patternProperties": {"^y": {}}}, {"yes": 1}),
        ({"$ref": "#"}, {"f": {"f": {}}}),
        ({"type": "string", "pattern": "^(?!\\.)[a-z.]+$"}, "a.b"),
    ],
)
def test_what_the_schema_allows_passes(field, value):
    assert refusal(field, value) is None


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ({"pattern": "(?=.*b)a"}, "a" * 100_000, "f: a pattern of this kind takes at most 4,096"),
        ({"not": {"pattern": "(?=.*b)a"}}, "a" * 5000 + "b", "at most 4,096"),
        ({"not": {"pattern": "^(?=(a+)+\\1b)"}}, "a" * 100, "takes too long"),
        ({"items": {"pattern": "(?=.*b)c"}}, ["a" * 4000 + "cb"] * 1000, "takes too long"),
        ({"patternProperties": {"(?=.*b)a": {}}}, {"a" * 100_000: 1}, "at most 4,096"),
        ({"pattern": "^(?!a)"}, "a", 'f: it does not match "^(?!a)"'),
    ],
    ids=["long", "long under not", "backtracking under not", "many", "as a key", "no match"],
)
def test_a_pattern_that_looks_around_is_rationed(field, value, cause):
    assert cause in refusal(field, value)
    assert refusal({"pattern": "^(?!a)"}, "b") is None


def test_long_text_passes_beside_a_pattern_that_looks_around():
    fields = {"to": {"pattern": "^(?!\\.).+@"}, "text": {"pattern": "^x+$"}}

    assert refusal({"properties": fields}, {"to": "a@b", "text": "x" * 100_000}) is None


def test_a_refusal_does_not_repeat_the_value():
    assert "hunter2" not in refusal({"type": "integer"}, "hunter2")


@pytest.mark.parametrize(
    "field", [{"$ref": "https://schemas.invalid/a.json"}, {"type": "text"}, {"pattern": "(?=a"}]
)
def test_a_schema_that_cannot_be_enforced_is_not_waved_through(field):
    with pytest.raises(Unenforceable):
        Checker({"properties": {"f": field}})
