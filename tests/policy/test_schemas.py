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


def test_a_refusal_does_not_repeat_the_value():
    assert "hunter2" not in refusal({"type": "integer"}, "hunter2")


@pytest.mark.parametrize("field", [{"$ref": "https://schemas.invalid/a.json"}, {"type": "text"}])
def test_a_schema_that_cannot_be_enforced_is_not_waved_through(field):
    with pytest.raises(Unenforceable):
        Checker({"properties": {"f": field}})
