"""What two sequences share, found within a fixed amount of work.

difflib alone is cubic on repetitive input, and an agent chooses the input. When the allowance
runs out, the rest is reported as replaced: less precise, and still true.
"""

from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import Match, SequenceMatcher
from itertools import chain, takewhile
from operator import eq
from typing import NamedTuple

# difflib keeps several objects for each item, so a wider gap between anchors counts as replaced.
_WIDEST_GAP = 60_000


@dataclass
class Allowance:
    """Work left for one comparison. Steps, not seconds, so that everyone sees the same diff."""

    steps: int = 1_500_000
    rows: int = 6_000

    def spend(self, steps: int) -> bool:
        if steps > self.steps:
            return False
        self.steps -= steps
        return True


class Span(NamedTuple):
    same: bool
    old: range
    new: range


def spans(old: Sequence[str], new: Sequence[str], allowance: Allowance) -> list[Span]:
    """Both sequences from end to end, in spans that are alternately the same and different."""
    return list(each_span(old, new, allowance))


def each_span(old: Sequence[str], new: Sequence[str], allowance: Allowance) -> Iterator[Span]:
    from_i = from_j = i = j = 0  # the run of matches that is still growing
    for a, b, size in chain(_matches(old, new, allowance), [(len(old), len(new), 0)]):
        if (a, b) != (i, j):
            if i > from_i:
                yield Span(True, range(from_i, i), range(from_j, j))
            yield Span(False, range(i, a), range(j, b))
            from_i, from_j = a, b
        i, j = a + size, b + size
    if i > from_i:
        yield Span(True, range(from_i, i), range(from_j, j))


def _matches(
    old: Sequence[str], new: Sequence[str], allowance: Allowance
) -> Iterator[tuple[int, int, int]]:
    head = shared_start(old, new)
    tail = shared_end(old[head:], new[head:])
    a, b = old[head : len(old) - tail], new[head : len(new) - tail]
    yield 0, 0, head
    if a and b and allowance.spend(4 * (len(a) + len(b))):
        i = j = 0
        for next_i, next_j in chain(_anchors(a, b), [(len(a), len(b))]):
            narrow = (next_i - i) + (next_j - j) <= _WIDEST_GAP
            if next_i > i and next_j > j and narrow and allowance.spend(50):
                matcher = _Matcher(list(a[i:next_i]), list(b[j:next_j]), allowance)
                for x, y, size in matcher.get_matching_blocks()[:-1]:
                    yield head + i + x, head + j + y, size
            if next_i < len(a):
                yield head + next_i, head + next_j, 1
            i, j = next_i + 1, next_j + 1
    yield len(old) - tail, len(new) - tail, tail


def shared_start(a: Sequence[str], b: Sequence[str]) -> int:
    return _shared(a, b)


def shared_end(a: Sequence[str], b: Sequence[str]) -> int:
    return _shared(reversed(a), reversed(b))


def _shared(a: Iterable[str], b: Iterable[str]) -> int:
    return sum(takewhile(bool, map(eq, a, b)))


def _anchors(a: Sequence[str], b: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The longest ordered run of items that occur once on each side, as in a patience diff.

    In arrays, since a file of a few megabytes has hundreds of thousands.
    """
    partner = _partners(a, b)
    ends, end_items = array("i"), array("i")  # for each length of run, its last j and its last i
    previous = array("i", [-1]) * len(a)
    for i, j in enumerate(partner):
        if j >= 0:
            pile = bisect_left(ends, j)
            previous[i] = end_items[pile - 1] if pile else -1
            if pile == len(ends):
                ends.append(j)
                end_items.append(i)
            ends[pile], end_items[pile] = j, i
    run = array("i")
    i = end_items[-1] if end_items else -1
    while i >= 0:
        run.append(i)
        i = previous[i]
    return ((i, partner[i]) for i in reversed(run))


def _partners(a: Sequence[str], b: Sequence[str]) -> "array[int]":
    """For each item of `a`, its place in `b` if it occurs once on each side, or else -1."""
    place: dict[str, int] = {}
    for j, item in enumerate(b):
        place[item] = -1 if item in place else j
    partner = array("i", (place.get(item, -1) for item in a))
    claims = array("i", [0]) * len(b)
    for j in partner:
        if j >= 0:
            claims[j] += 1
    return array("i", (j if j >= 0 and claims[j] == 1 else -1 for j in partner))


class _Matcher(SequenceMatcher[str]):
    def __init__(self, a: Sequence[str], b: Sequence[str], allowance: Allowance) -> None:
        super().__init__(None, a, b, autojunk=False)
        counts = Counter(b)
        self.costs = [1 + counts[item] for item in a]
        self.allowance = allowance

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        if self.allowance.spend(sum(self.costs[alo:ahi])):
            return super().find_longest_match(alo, ahi, blo, bhi)
        return Match(alo, blo, 0)
