import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.config import expressions
from gateway.config.expressions import ExpressionError, Scope, representable

SCOPE = Scope({"args": {"n": 5, "list": [1, 2], "text": "${{ 1 + 1 }}"}})


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("${{ args.n }}", 5),
        ("${{ args.list }}\n", [1, 2]),
        ("n is ${{ args.n }} of ${{ args.list }}", "n is 5 of [1, 2]"),
        ('${{ {"a": {"b": args.n}} }}', {"a": {"b": 5}}),
        ('${{ "}}" }}!', "}}!"),
        ("${{ args.text }}", "${{ 1 + 1 }}"),
        ({"k": ["${{ args.n }}", True]}, {"k": [5, True]}),
    ],
)
def test_alone_it_keeps_its_type_and_inside_text_it_is_interpolated(template, value):
    assert SCOPE.render(template) == value


@pytest.mark.parametrize(
    "source", ["args.missing", "[args.missing]", "1 / 0", "1.0 / 0.0", 'b"x"', "{1: 2}", "reply"]
)
def test_what_is_no_json_value_is_an_error(source):
    with pytest.raises(ExpressionError):
        SCOPE.render(f"${{{{ {source} }}}}")


@given(st.lists(st.sampled_from(["${{", "}}", "{", "}", '"', "'", "\\", "r", "args.n", " ", "é"])))
def test_any_template_gives_json_or_an_expression_error(parts):
    with suppress(ExpressionError):
        assert json.dumps(SCOPE.render("".join(parts)), allow_nan=False)


def test_a_targets_answer_is_not_cut_at_nul_and_may_hold_huge_numbers():
    scope = Scope({"result": representable({"text": "a\0b", "id": 2**70})})

    assert scope.render("${{ [size(result.text), result.id] }}") == [3, str(2**70)]


EXTENDED = {
    "cel.bind(x, args.n, x + 1)": 6,
    'base64.encode(b"a")': "YQ==",
    "args.list.reverse()": [2, 1],
    "args.text.reverse().substring(0, 2)": "}}",
    "args.list.sortBy(x, -x)": [2, 1],
    "math.greatest(args.list)": 2,
    "args.?missing.orValue(7)": 7,
    "args.list[?9].hasValue()": False,
    '{?"a": args.?n}': {"a": 5},
    '"%d".format([args.n])': "5",
}


@pytest.mark.parametrize(("source", "value"), EXTENDED.items())
def test_each_extension_works(source, value):
    assert SCOPE.render(f"${{{{ {source} }}}}") == value


def test_a_function_that_is_not_in_the_table_of_extensions_still_works(monkeypatch):
    monkeypatch.setattr(expressions, "named_in", lambda source: frozenset())

    assert SCOPE.render('${{ "Unlisted".upperAscii() }}') == "UNLISTED"


def test_conditions_evaluated_together_keep_their_own_comments_and_answers():
    sources = ("args.n > 9 // too many, ]", "args.n == 5", "1 in args.list ? false : true")
    assert SCOPE.each_holds(sources) == [False, True, False]


@pytest.mark.parametrize("source", ["args.?n", "[args.?n]", '{"a": args.?x}', '{"a": [args.?n]}'])
def test_an_optional_that_is_never_opened_is_an_error(source):
    with pytest.raises(ExpressionError):
        SCOPE.render("${{ " + source + " }}")


@pytest.mark.parametrize(
    "source", ["args.missing", "args.n", "args.?n", "[true]", "true), dyn(true"]
)
def test_one_bad_condition_among_good_ones_is_an_error(source):
    with pytest.raises(ExpressionError):
        SCOPE.each_holds(("true", source))
