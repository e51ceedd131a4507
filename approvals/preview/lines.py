"""A line diff. Every line of both texts is in it, whatever their size."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from .line_index import LineIndex
from .matching import Allowance, Span, each_span, shared_end, shared_start, spans

CONTEXT = 3
_LONGEST_BY_WORDS = 80_000  # characters in both lines; each word costs some hundred bytes
_WORD = re.compile(r"\w+|[ \t]+|.", re.DOTALL)


class Piece(NamedTuple):
    text: str
    marked: bool = False


@dataclass(frozen=True)
class Line:
    kind: str  # same, removed or added
    old: int | None
    new: int | None
    pieces: list[Piece]
    unterminated: bool = False


@dataclass(frozen=True)
class Block:
    """Either `lines`, or a run of `count` lines as one `text`."""

    kind: str  # lines, folded, removed or added
    lines: list[Line] = field(default_factory=list)
    text: str = ""
    count: int = 0


@dataclass(frozen=True)
class TextDiff:
    blocks: list[Block]
    added: int
    removed: int
    endings: tuple[str, str] | None  # LF, CRLF or mixed: from and to, if they differ
    final_newline: str  # added, removed or empty
    coarse: bool  # part of it was too large to lay out line by line
    replacement: tuple[str, str] | None  # if every changed line makes this one, and no other


def diff(before: str, after: str, allowance: Allowance | None = None) -> TextDiff:
    allowance = allowance or Allowance()
    styles = (_endings(before), _endings(after))
    if set(styles) <= {"CRLF", ""}:
        # Nothing about them changes, so a mark on every line would only be noise.
        before, after = before.replace("\r\n", "\n"), after.replace("\r\n", "\n")
    old, new = LineIndex(before), LineIndex(after)
    found: list[Span] = []
    added = removed = 0
    for span in each_span(old, new, allowance):
        # The rows run out before this many spans are laid out, so later ones are only counted.
        if len(found) < allowance.rows + 3:
            found.append(span)
        if not span.same:
            added, removed = added + len(span.new), removed + len(span.old)
    blocks = list(_blocks(old, new, found, allowance))
    coarse = any(block.kind in ("removed", "added") for block in blocks)
    final_newline = ""
    if before and after and before.endswith("\n") != after.endswith("\n"):
        final_newline = "added" if after.endswith("\n") else "removed"
    return TextDiff(
        blocks=blocks,
        added=added,
        removed=removed,
        endings=styles if all(styles) and styles[0] != styles[1] else None,
        final_newline=final_newline,
        coarse=coarse,
        replacement=None if coarse else _replacement(blocks),
    )


def words(before: str, after: str, allowance: Allowance) -> tuple[list[Piece], list[Piece]]:
    """Both texts with the words that differ marked, unless they have little in common."""
    whole = [Piece(before)], [Piece(after)]
    if len(before) + len(after) > _LONGEST_BY_WORDS:
        return _between_shared_ends(before, after)
    if not allowance.spend(20 + (len(before) + len(after)) // 4):
        return whole
    old, new = _WORD.findall(before), _WORD.findall(after)
    left, right = [], []
    for span in spans(old, new, allowance):
        left.append(Piece(_join(old, span.old), not span.same))
        right.append(Piece(_join(new, span.new), not span.same))
    shared = sum(len(piece.text.replace(" ", "")) for piece in left if not piece.marked)
    if shared * 3 < min(len(before.strip()), len(after.strip())):
        return whole
    return [piece for piece in left if piece.text], [piece for piece in right if piece.text]


def _between_shared_ends(before: str, after: str) -> tuple[list[Piece], list[Piece]]:
    """Marks all from the first difference to the last."""
    head = shared_start(before, after)
    tail = shared_end(before[head:], after[head:])

    def pieces(text: str) -> list[Piece]:
        end = len(text) - tail
        found = Piece(text[:head]), Piece(text[head:end], bool(head or tail)), Piece(text[end:])
        return [piece for piece in found if piece.text]

    return pieces(before), pieces(after)


def _endings(text: str) -> str:
    every, windows = text.count("\n"), text.count("\r\n")
    if not every:
        return ""
    return "CRLF" if windows == every else "mixed" if windows else "LF"


def _join(items: list[str], where: range) -> str:
    return "".join(items[where.start : where.stop])


def _blocks(
    old: LineIndex, new: LineIndex, found: list[Span], allowance: Allowance
) -> Iterator[Block]:
    for span in found:
        if span.same:
            lead = CONTEXT if span is not found[0] else 0
            trail = CONTEXT if span is not found[-1] else 0
            yield from _context(old, span, lead, trail)
            continue
        rows = len(span.old) + len(span.new) + 2 * CONTEXT
        if rows <= allowance.rows:
            allowance.rows -= rows
            yield Block("lines", _changed(old, new, span, allowance))
            continue
        for kind, rest in (("removed", old[span.old.start :]), ("added", new[span.new.start :])):
            if rest:
                yield Block(kind, text=rest.joined(0, len(rest)), count=len(rest))
        return


def _context(old: LineIndex, span: Span, lead: int, trail: int) -> Iterator[Block]:
    def shown(part: slice) -> Block:
        pairs = zip(span.old[part], span.new[part], strict=True)
        return Block(
            "lines",
            [Line("same", i + 1, j + 1, [Piece(old[i].removesuffix("\n"))]) for i, j in pairs],
        )

    end = len(span.old) - trail
    if end - lead <= 2:
        yield shown(slice(None))
        return
    yield shown(slice(lead))
    folded = span.old[lead:end]
    yield Block("folded", text=old.joined(folded.start, folded.stop), count=len(folded))
    yield shown(slice(end, None))


def _changed(old: LineIndex, new: LineIndex, span: Span, allowance: Allowance) -> list[Line]:
    left = {i: [Piece(old[i].removesuffix("\n"))] for i in span.old}
    right = {j: [Piece(new[j].removesuffix("\n"))] for j in span.new}
    for i, j in zip(span.old, span.new, strict=False):
        left[i], right[j] = words(left[i][0].text, right[j][0].text, allowance)
    removed = [Line("removed", i + 1, None, left[i], not old[i].endswith("\n")) for i in span.old]
    added = [Line("added", None, j + 1, right[j], not new[j].endswith("\n")) for j in span.new]
    pairs = list(zip(removed, added, strict=False))
    if 2 * sum(bool(_marks(was) or _marks(now)) for was, now in pairs) <= len(pairs):
        return removed + added
    # Lines that were reworded are read next to what they were, not a screen away.
    return [*chain(*pairs), *removed[len(pairs) :], *added[len(pairs) :]]


def _marks(line: Line) -> tuple[str, ...]:
    return tuple(piece.text for piece in line.pieces if piece.marked)


def _replacement(blocks: list[Block]) -> tuple[str, str] | None:
    changed = [line for block in blocks for line in block.lines if line.kind != "same"]
    pairs = list(zip(changed[::2], changed[1::2], strict=False))
    if len(changed) % 2 or len(pairs) < 3:
        return None
    match list({(was.kind, now.kind, _marks(was), _marks(now)) for was, now in pairs}):
        case [("removed", "added", (old,), (new,))] if all(
            [piece.text for piece in was.pieces]
            == [old if piece.marked else piece.text for piece in now.pieces]
            for was, now in pairs
        ):
            return old, new
    return None
