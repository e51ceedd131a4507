import pytest

from approvals.preview import compare, invisible


def changes(comparison):
    def text(pieces):
        return pieces and "".join(piece.text for piece in pieces)

    return {row.path: (text(row.before), text(row.after)) for row in comparison.changed}


def test_nested_fields_are_flattened_and_changed_ones_set_apart():
    comparison = compare(
        {"name": "A", "budget": {"daily": 5, "unit": "EUR"}, "ads": [{"on": True}], "old": 1},
        {"name": "A", "budget": {"daily": 7, "unit": "EUR"}, "ads": [{"on": False}], "new": {}},
    )
    assert changes(comparison) == {
        "budget.daily": ("5", "7"),
        "ads[0].on": ("true", "false"),
        "old": ("1", None),
        "new": (None, "{}"),
    }
    assert comparison.unchanged == [("budget.unit", "EUR"), ("name", "A")]


@pytest.mark.parametrize(
    ("old", "new"),
    [(1, True), (5, "5"), (None, "null"), ("", None), ("a", "a "), ([], {}), ([1], "[1]")],
)
def test_values_that_differ_never_look_alike(old, new):
    left, right = changes(compare({"x": old}, {"x": new}))["x"]
    assert left != right


def test_a_key_with_a_dot_cannot_pose_as_a_nested_field():
    assert set(changes(compare({}, {"a": {"b": 1}, "a.b": 2}))) == {"a.b", '"a.b"'}


def test_an_expectation_does_not_remove_the_fields_it_leaves_out():
    comparison = compare({"limit": 5, "owner": "x"}, {"limit": 7}, partial=True)
    assert changes(comparison) == {"limit": ("5", "7")}
    assert comparison.unnamed == [("owner", "x")]


def test_a_new_file_is_a_diff_of_added_lines():
    comparison = compare({"exists": False}, {"content": "a\nb\n"}, partial=True)
    [(path, diff)] = comparison.texts
    assert (path, diff.added, diff.removed) == ("content", 2, 0)


def test_an_item_put_at_the_head_of_a_list_does_not_change_the_others():
    items = [{"id": n} for n in range(30)]
    [(_, diff)] = compare({"items": items}, {"items": [{"id": 99}, *items]}).texts
    assert (diff.added, diff.removed) == (3, 0)


def test_an_object_with_too_many_fields_for_a_table_becomes_a_line_diff():
    old = {f"k{n}": n for n in range(5_000)}
    [(_, diff)] = compare(old, {**old, "k7": "x"}).texts
    assert (diff.added, diff.removed) == (1, 1)


@pytest.mark.parametrize(
    "character", "\u202e\u2066\u200b\u200d\xad\xa0\u3164\ufe0f\U000e0041\x1b\r\u2028\ud800", ids=ord
)
def test_an_invisible_character_is_named(character):
    spelled = invisible.spelled_out(f"a{character}b")
    assert spelled.isascii() and spelled.isprintable() and spelled.startswith("a[")


def test_ordinary_writing_in_any_script_is_left_alone():
    text = "Zoë\t東京 שלום नमस्ते 🙂\n"
    assert invisible.spelled_out(text) == text
