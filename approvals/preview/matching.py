"""What two sequences share, found within a fixed amount of work.

difflib alone is cubic on repetitive input, and an agent chooses the input. When the allowance
runs out, the rest is reported as replaced: less precise, and still true.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import Match, SequenceMatcher
from typing import NamedTuple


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
    found: list[Span] = []
    i = j = 0
    for a, b, size in [*_matches(old, new, allowance), (len(old), len(new), 0)]:
        if (a, b) != (i, j):
            found.append(Span(False, range(i, a), range(j, b)))
        i, j = a + size, b + size
        if size:
            if found and found[-1].same:
                last = found.pop()
                a, b = last.old.start, last.new.start
            found.append(Span(True, range(a, i), range(b, j)))
    return found


def _matches(
    old: Sequence[str], new: Sequence[str], allowance: Allowance
) -> Iterator[tuple[int, int, int]]:
    head = shared_start(old, new)
    tail = shared_start(old[head:][::-1], new[head:][::-1])
    a, b = old[head : len(old) - tail], new[head : len(new) - tail]
    yield 0, 0, head
    if a and b and allowance.spend(4 * (len(a) + len(b))):
        i = j = 0
        for next_i, next_j in [*_anchors(a, b), (len(a), len(b))]:
            if next_i > i and next_j > j and allowance.spend(50):
                matcher = _Matcher(a[i:next_i], b[j:next_j], allowance)
                for x, y, size in matcher.get_matching_blocks()[:-1]:
                    yield head + i + x, head + j + y, size
            if next_i < len(a):
                yield head + next_i, head + next_j, 1
            i, j = next_i + 1, next_j + 1
    yield len(old) - tail, len(new) - tail, tail


def shared_start(a: Sequence[str], b: Sequence[str]) -> int:
    differing = (i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
    return next(differing, min(len(a), len(b)))


def _anchors(a: Sequence[str], b: Sequence[str]) -> list[tuple[int, int]]:
    """The longest ordered run of items that occur once on each side, as in a patience diff."""
    in_a, in_b = Counter(a), Counter(b)
    place = {item: j for j, item in enumerate(b) if in_b[item] == 1 == in_a[item]}
    ends: list[int] = []
    previous: dict[int, tuple[int, int]] = {}
    for i, item in enumerate(a):
        if (j := place.get(item)) is not None:
            pile = bisect_left(ends, j)
            previous[j] = (i, ends[pile - 1] if pile else -1)
            ends[pile : pile + 1] = [j]
    run = []
    j = ends[-1] if ends else -1
    while j >= 0:
        run.append((previous[j][0], j))
        j = previous[j][1]
    return run[::-1]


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
