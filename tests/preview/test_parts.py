import tracemalloc

import pytest

from approvals.preview import compare, fields, parts
from approvals.preview.lines import diff

NUMBERED = "".join(f"line {n} of the old text\n" for n in range(8000))
CHANGES = {
    "one line": (NUMBERED, NUMBERED.replace("line 4000 ", "row 4000 ")),
    "many rows": (NUMBERED, NUMBERED.replace("0 of the old", "0 of the new", 400)),
    "a rewrite": (NUMBERED, NUMBERED.replace("old", "new")),
    "a huge line": ("a b " * 90_000 + "\n", "a b " * 45_000 + "c " + "a b " * 45_000 + "\n"),
}


def link(place, start):
    return place, start


def text_of(whole, value):
    if isinstance(value, str):
        return value
    assert len(value.text) <= parts.ROOM
    rest = text_of(whole, parts.further(whole, *value.link, link)) if value.link else ""
    assert len(rest) == value.left
    return value.text + rest


def side(whole, shown, kind):
    """One text, put together from nothing but the parts and their links."""
    text = ""
    for block in shown.blocks:
        if block.kind in ("folded", kind):
            text += text_of(whole, block.text)
        for line in block.lines:
            if line.kind in ("same", kind):
                text += "".join(text_of(whole, piece.text) for piece in line.pieces) + "\n"
    return text + (side(whole, parts.further(whole, *shown.link, link), kind) if shown.link else "")


@pytest.mark.parametrize("room", [0, parts.ROOM])
@pytest.mark.parametrize("change", CHANGES)
def test_both_sides_can_be_read_back_from_the_parts(change, room):
    whole = compare(*CHANGES[change])
    [(_, shown)] = parts.first(whole, link, room).texts
    assert (side(whole, shown, "removed"), side(whole, shown, "added")) == CHANGES[change]


@pytest.mark.parametrize(("change", "marked"), [("one line", "row"), ("a huge line", "c ")])
def test_one_change_deep_in_a_long_text_is_in_the_first_part(change, marked):
    [(_, shown)] = parts.first(compare(*CHANGES[change]), link).texts
    added = [line for block in shown.blocks for line in block.lines if line.kind == "added"]
    assert [piece.text for line in added for piece in line.pieces if piece.marked] == [marked]


def test_a_diff_counts_the_changes_that_it_has_not_shown():
    [(_, shown)] = parts.first(compare(*CHANGES["many rows"]), link).texts
    seen = sum(line.kind != "same" for block in shown.blocks for line in block.lines)
    assert shown.changed_left and seen + shown.changed_left == 800


def test_a_small_layout_is_left_alone_and_a_short_value_stays_beside_long_ones():
    small = fields.rows({"body": "x" * 50_000})
    assert parts.first(small, link) is small
    whole = fields.rows({**{f"body{n}": "x" * 5000 for n in range(100)}, "to": "eve"})
    shown = parts.first(whole, link)
    assert shown[-1] == ("to", "eve")
    assert sum(map(len, parts.texts(shown))) < parts.ROOM * 1.1
    assert [(name, text_of(whole, text)) for name, text in shown] == whole


def test_a_long_key_is_not_repeated_for_everything_under_it():
    assert len(fields.rows({"k" * 100_000: {str(n): n for n in range(1000)}})) == 1


@pytest.mark.parametrize(("place", "start"), [((9,), 0), ((0,), 0), ((0, 1), 9), ((0, 1, 0), 0)])
def test_a_place_that_holds_no_part_is_refused(place, start):
    with pytest.raises(LookupError):
        parts.further([("name", "text")], place, start, link)


def test_a_diff_does_not_keep_a_string_for_each_line():
    old, new = "ab\n" * 50_000, "cd\n" * 50_000
    tracemalloc.start()
    try:
        diff(old, new)
        assert tracemalloc.get_traced_memory()[1] < 30 * 100_000
    finally:
        tracemalloc.stop()


def test_an_uncompared_rest_does_not_count_as_changed():
    before, after = (
        "".join(f"line {n} {'same' if n % 10 else word}\n" for n in range(20_000)) for word in "ab"
    )
    [(_, shown)] = parts.first(compare({"t": before}, {"t": after}), link).texts
    seen = sum(line.kind != "same" for block in shown.blocks for line in block.lines)
    assert shown.coarse and seen + shown.changed_left == shown.added + shown.removed
