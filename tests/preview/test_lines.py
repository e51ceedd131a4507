import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from approvals.preview.lines import diff
from approvals.preview.matching import Allowance, spans

TEXTS = st.lists(st.sampled_from(["a", "b", "c d", " ", "\n", "\n", "\r\n", "\u2028"])).map("".join)


def shown(result, kind):
    return [line for block in result.blocks for line in block.lines if line.kind == kind]


def side(result, kind):
    """One text, put together again from nothing but what the diff shows."""
    text = ""
    for block in result.blocks:
        if block.kind in ("folded", kind):
            text += block.text
        for line in block.lines:
            if line.kind in ("same", kind):
                text += "".join(piece.text for piece in line.pieces) + "\n"
    return text


def marks(line):
    return [piece.text for piece in line.pieces if piece.marked]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(TEXTS, TEXTS, st.sampled_from([0, 60, 10**6]), st.sampled_from([0, 9, 6000]))
def test_both_texts_can_be_read_back_from_the_diff_whatever_the_allowance(old, new, steps, rows):
    old, new = f"top\n{old}\n", f"top\n{new}\n"
    result = diff(old, new, Allowance(steps, rows))
    assert (side(result, "removed"), side(result, "added")) == (old, new)
    assert bool(result.added or result.removed) == (old != new)


def test_only_the_changed_word_is_marked():
    result = diff("Pay within 30 days.\n", "Pay within 90 days.\n")
    assert [marks(line) for line in shown(result, "removed")] == [["30"]]
    assert [marks(line) for line in shown(result, "added")] == [["90"]]


def test_distant_context_is_folded_and_lines_keep_their_numbers():
    old = "".join(f"line {n}\n" for n in range(1, 101))
    result = diff(old, old.replace("line 50\n", "new\nnewer\n"))
    assert [block.count for block in result.blocks if block.kind == "folded"] == [46, 47]
    assert [line.new for line in shown(result, "added")] == [50, 51]
    assert [(line.old, line.new) for line in shown(result, "same")][-1] == (53, 54)


def test_a_change_of_line_endings_is_named_and_marked():
    result = diff("one\r\ntwo\r\n", "one\ntwo\n")
    assert result.endings == ("CRLF", "LF")
    assert [marks(line) for line in shown(result, "removed")] == [["\r"], ["\r"]]


def test_line_endings_that_stay_crlf_are_not_mentioned():
    result = diff("one\r\ntwo\r\n", "one\r\nthree\r\n")
    assert result.endings is None
    assert side(result, "added") == "one\nthree\n"


def test_a_lost_final_newline_is_a_change():
    result = diff("one\ntwo\n", "one\ntwo")
    assert result.final_newline == "removed"
    assert [line.unterminated for line in shown(result, "added")] == [True]


def test_scattered_edits_in_a_long_file_with_blank_lines_are_each_found():
    old = "".join(f"paragraph {n} is fine\n\n" for n in range(10_000))
    result = diff(old, old.replace("00 is fine", "00 is new"))
    assert (result.added, result.removed, result.coarse) == (99, 99, False)


def test_repetitive_input_cannot_buy_more_comparisons_than_the_allowance():
    class Counted(str):
        looks = 0

        def __hash__(self):
            Counted.looks += 1
            return super().__hash__()

    old = [Counted("ab"[n % 2]) for n in range(20_000)]
    new = [Counted("bba"[n % 3]) for n in range(20_000)]
    found = spans(old, new, Allowance())
    assert Counted.looks < Allowance().steps
    assert max(len(span.old) for span in found if not span.same) > 19_000


def test_a_huge_rewrite_is_shown_whole_in_a_few_blocks():
    old, new = "a\nb\n" * 100_000, "b\nb\nc\n" * 100_000
    result = diff(old, new)
    assert result.coarse and len(result.blocks) == 2
    assert (side(result, "removed"), side(result, "added")) == (old, new)


def test_one_replacement_throughout_is_said_and_each_line_stands_by_its_original():
    old = "".join(f"Clause {n}: pay within 30 days\n" for n in range(100, 600))
    result = diff(old, old.replace("30 days", "60 days"))
    assert result.replacement == ("30", "60")
    assert [line.kind for line in result.blocks[0].lines[:4]] == ["removed", "added"] * 2


@pytest.mark.parametrize(
    "hidden",
    [
        "pay within 90 days",
        "pay never within 60 days",
        "60 pay within  days",
        "pay within 60 days\nx",
    ],
)
def test_one_other_change_among_many_withdraws_that_summary(hidden):
    old = "".join(f"Clause {n}: pay within 30 days\n" for n in range(100, 600))
    new = old.replace("30 days", "60 days").replace("400: pay within 60 days", f"400: {hidden}")
    assert diff(old, new).replacement is None
