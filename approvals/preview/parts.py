"""A large layout in parts: each long text and diff shows its start, and says where the rest is.

A layout is any nest of lists, tuples and dataclasses. A place in it is a path of positions.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, is_dataclass, replace
from itertools import groupby
from typing import Any

from .lines import Block, Line, TextDiff

# All in characters. A layout or a further part holds about ROOM.
ROOM = 100_000
_FIRST, _FIRST_IN_DIFF, _LEAST = 10_000, 2_000, 200
_ROW = 100  # what the markup around a row of a diff is reckoned as

Place = tuple[int, ...]
Link = Callable[[Place, int], Any]  # where a reader gets the thing at a place, from a position on


@dataclass(frozen=True)
class Excerpt:
    text: str
    characters: int  # this and `lines` are of the whole text
    lines: int
    left: int
    link: Any  # None when nothing is left


@dataclass(frozen=True)
class DiffPart(TextDiff):
    left: int  # lines
    changed_left: int
    link: Any


def first(layout: Any, link: Link, room: int = ROOM) -> Any:
    """The same shape, with an Excerpt or a DiffPart for what is long. A small one is unchanged."""
    weights = sorted(_weights(layout))
    if sum(weights) <= room:
        return layout
    # Short values stay whole, so that a long one never pushes them out of sight.
    for done, weight in enumerate(weights):
        if weight > (share := room // (len(weights) - done)):
            break
        room -= weight
    return _cut(layout, (), link, min(max(share, _LEAST), _FIRST), share)


def further(layout: Any, place: Place, start: int, link: Link) -> Excerpt | DiffPart:
    """Raises LookupError if there is no such part."""
    for position in place:
        layout = _members(layout)[position]
    if isinstance(layout, str) and start < len(layout):
        return _excerpt(layout, place, start, ROOM, link)
    if isinstance(layout, TextDiff) and start < len(_rows(layout)):
        return _diff_part(layout, place, start, ROOM, link, at_least=1)
    raise LookupError


def texts(layout: Any) -> Iterator[str]:
    if isinstance(layout, str):
        yield layout
    for member in _members(layout):
        yield from texts(member)


def line_count(text: str) -> int:
    return text.count("\n") + (not text.endswith("\n"))


def _members(value: Any) -> list[Any] | tuple[Any, ...]:
    if is_dataclass(value):
        return [getattr(value, field.name) for field in fields(value)]
    return value if isinstance(value, list | tuple) else []


def _weights(value: Any) -> Iterator[int]:
    if isinstance(value, str):
        yield len(value)
    elif isinstance(value, TextDiff):
        yield sum(map(len, texts(value))) + _ROW * len(_rows(value))
    else:
        for member in _members(value):
            yield from _weights(member)


def _cut(value: Any, place: Place, link: Link, longest: int, diff_room: int = 0) -> Any:
    if isinstance(value, str):
        return value if len(value) <= longest else _excerpt(value, place, 0, longest, link)
    if isinstance(value, TextDiff):
        return _diff_part(value, place, 0, diff_room, link, at_least=0)
    members = [
        _cut(member, (*place, position), link, longest, diff_room)
        for position, member in enumerate(_members(value))
    ]
    if type(value) in (list, tuple):
        return type(value)(members)
    return type(value)(*members) if members else value


def _excerpt(text: str, place: Place, start: int, length: int, link: Link) -> Excerpt:
    stop = min(start + length, len(text))
    if stop < len(text):
        stop = text.rfind("\n", start + length // 2, stop) + 1 or stop
    onward = link(place, stop) if stop < len(text) else None
    return Excerpt(text[start:stop], len(text), line_count(text), len(text) - stop, onward)


def _rows(diff: TextDiff) -> list[tuple[Place, Line | Block]]:
    """Each line, and each run of lines that is one text, with its place in the diff."""
    blocks, lines = _position(diff, "blocks"), _position(Block, "lines")
    rows: list[tuple[Place, Line | Block]] = []
    for b, block in enumerate(diff.blocks):
        if block.kind == "lines":
            rows += [((blocks, b, lines, n), line) for n, line in enumerate(block.lines)]
        else:
            rows.append(((blocks, b), block))
    return rows


def _position(owner: Any, name: str) -> int:
    return [field.name for field in fields(owner)].index(name)


def _diff_part(
    diff: TextDiff, place: Place, start: int, room: int, link: Link, *, at_least: int
) -> DiffPart:
    every, shown = _rows(diff), list[Any]()
    rows = every[start:]
    longest = max(min(room // 8, _FIRST_IN_DIFF), _LEAST)
    for within, row in rows:
        room -= _ROW + sum(min(len(text), longest) for text in texts(row))
        if room < 0 and len(shown) >= at_least:
            break
        shown.append(_cut(row, (*place, *within), link, longest))
    blocks: list[Block] = []
    for are_lines, run in groupby(shown, lambda row: isinstance(row, Line)):
        together = list(run)
        blocks += [Block("lines", together)] if are_lines else together
    rest = [getattr(row, "count", 1) for _, row in rows[len(shown) :]]
    # Counted from the front: an uncompared rest holds unchanged lines too.
    passed = sum(isinstance(r, Line) and r.kind != "same" for _, r in every[: start + len(shown)])
    if diff.replacement and max(map(len, diff.replacement)) > _LEAST:
        diff = replace(diff, replacement=None)
    return DiffPart(
        **{**vars(diff), "blocks": blocks},
        left=sum(rest),
        changed_left=min(diff.added + diff.removed - passed, sum(rest)),
        link=link(place, start + len(shown)) if rest else None,
    )
