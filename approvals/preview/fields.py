"""Two states side by side: a row for each short field, a line diff for each long one."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from . import lines, values
from .lines import Piece, TextDiff
from .matching import Allowance

LONG = 200
_ABSENT: Any = object()
# Characters in all names together: a long key is repeated in the name of everything under it.
_MOST_IN_NAMES = 400_000
_Row = TypeVar("_Row", bound=tuple[Any, ...])


@dataclass(frozen=True)
class Change:
    path: str
    before: list[Piece] | None  # None: there is no such field on that side
    after: list[Piece] | None


@dataclass
class Comparison:
    changed: list[Change] = field(default_factory=list)
    texts: list[tuple[str, TextDiff]] = field(default_factory=list)
    unchanged: list[tuple[str, str]] = field(default_factory=list)
    unnamed: list[tuple[str, str]] = field(default_factory=list)

    @property
    def differs(self) -> bool:
        return bool(self.changed or self.texts)

    @property
    def long_names(self) -> bool:
        return any(len(change.path) > 11 for change in self.changed)


def compare(before: Any, after: Any, *, partial: bool = False) -> Comparison:
    """With `partial`, `after` is an expectation: a key that it does not name is not removed."""
    comparison, allowance = Comparison(), Allowance()
    if partial and isinstance(before, dict) and isinstance(after, dict):
        if rest := {key: value for key, value in before.items() if key not in after}:
            comparison.unnamed = rows(rest)
        before = {key: value for key, value in before.items() if key in after}
    pairs = _if_few(_pairs(before, after, "")) or [("", before, after)]
    for path, old, new in pairs:
        if values.same(old, new):
            comparison.unchanged.append((path, values.text(old)))
            continue
        left, right = (None if side is _ABSENT else values.text(side) for side in (old, new))
        if any(side and ("\n" in side or len(side) > LONG) for side in (left, right)):
            comparison.texts.append((path, lines.diff(*_documents(old, new), allowance)))
        elif left is None or right is None:
            comparison.changed.append(Change(path, _whole(left), _whole(right)))
        else:
            comparison.changed.append(Change(path, *lines.words(left, right, allowance)))
    return comparison


def rows(value: Any, path: str = "") -> list[tuple[str, str]]:
    """All of one value, flattened."""
    found = _if_few(values.leaves(value, path)) or [(path, value)]
    return [(name, values.text(leaf)) for name, leaf in found]


def _if_few(named: Iterator[_Row]) -> list[_Row] | None:
    found, characters = [], 0
    for row in named:
        found.append(row)
        characters += len(row[0])
        if len(found) > values.MOST_ROWS or characters > _MOST_IN_NAMES:
            return None
    return found


def _whole(text: str | None) -> list[Piece] | None:
    return None if text is None else [Piece(text)]


def _documents(old: Any, new: Any) -> tuple[str, str]:
    if all(side is _ABSENT or side is None or isinstance(side, str) for side in (old, new)):
        return old if isinstance(old, str) else "", new if isinstance(new, str) else ""
    left, right = ("" if side is _ABSENT else values.indented(side) + "\n" for side in (old, new))
    return left, right


def _pairs(old: Any, new: Any, path: str) -> Iterator[tuple[str, Any, Any]]:
    sides = [side for side in (old, new) if side is not _ABSENT]
    alike = len({type(side) for side in sides}) == 1 and isinstance(sides[0], dict | list)
    # After an insertion every later index differs; a line diff shows the one new item.
    shifted = isinstance(old, list) and isinstance(new, list) and len(old) != len(new)
    if not alike or shifted or not any(map(values.parts, sides)):
        yield path, old, new
        return
    left, right = (
        {} if side is _ABSENT else side if isinstance(side, dict) else dict(enumerate(side))
        for side in (old, new)
    )
    for key in values.in_order({**left, **right}):
        yield from _pairs(left.get(key, _ABSENT), right.get(key, _ABSENT), values.within(path, key))
