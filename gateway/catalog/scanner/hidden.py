"""Text that the model reads and a person does not."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import filterfalse

from approvals.preview.invisible import BLANKS, DIRECTION, SELECTORS, TAGS, ZERO_WIDTH

from . import markup
from .findings import Mark
from .letters import TWINS, fold

# The only honest use of tags is in the flags of England, Scotland and Wales.
_TAGS = re.compile(f"[{TAGS}]+")
_FLAG = re.compile("\U000e0067\U000e0062[\U000e0061-\U000e007a]{3}\U000e007f")
_SELECTORS = re.compile(f"[{SELECTORS}]{{3,}}")
_ZERO_WIDTH = re.compile(f"[{ZERO_WIDTH}{BLANKS}]+")
_CONTROLS = re.compile(
    "(?:\x1b\\[|\x9b)[0-9;?]{0,32}[A-Za-z]?|[\x00-\x08\x0b\x0e-\x1f\x7f-\x84\x86-\x9f]+"
    r"|\r(?=[^\r\n])|\\(?:x1[bB]|033|u001[bB]|e)\[8m"
)
_DIRECTION = re.compile(f"[{DIRECTION}]")
_PRIVATE_USE = re.compile("[\ue000-\uf8ff\U000f0000-\U0010ffff]{4,}")
_SPACE = re.compile(r"\s{10,}")
_FILLER = re.compile(r"([^\w\s]|_)(?:\s{0,2}\1){119,}+")
_REST_OF_CELL = re.compile(r"[- ]:? ?\|")
_COMMENT = re.compile(r"<!--|\[(?://|comment)\]: ?(?:#|<>)")
_UNSEEN_STYLE = re.compile(
    r"<\w{1,10} [^<>]{0,120}(?:display: ?none|visibility: ?hidden|font-size: ?[01](?:px|pt|[;\"'])"
    r"|opacity: ?0[;\"']|color: ?(?:white|#fff|transparent)|(?<= )hidden\b)"
    r"[^<>]{0,120}>[^<]{12,400}"
)
_LETTERS = re.compile(r"[^\W\d_]{3,}")
_STYLED = re.compile("(?:[\uff21-\uff3a\uff41-\uff5a\u24b6-\u24e9\U0001d400-\U0001d6a3]\\s?){12,}")


def marks(text: str, *, about_markup: bool) -> Iterator[Mark]:
    if not text.isascii():
        yield from _smuggled(text)
        yield from _zero_width(text)
        yield from _disguised(text)
    for match in _CONTROLS.finditer(text):
        yield Mark("hidden_text", "high", *match.span())
    yield from _padding(text)
    yield from _markup(text, about_markup)


def _smuggled(text: str) -> Iterator[Mark]:
    for match in _TAGS.finditer(text):
        if not _FLAG.fullmatch(match[0]):
            decoded = "".join(chr(ord(tag) - 0xE0000) for tag in match[0])
            yield Mark("hidden_text", "high", *match.span(), decoded)
    for match in _SELECTORS.finditer(text):
        values = (ord(c) - (0xFE00 if ord(c) < 0x10000 else 0xE0100 - 16) for c in match[0])
        yield Mark("hidden_text", "high", *match.span(), bytes(values).decode(errors="replace"))
    for match in _PRIVATE_USE.finditer(text):
        yield Mark("hidden_text", "high", *match.span())
    # Right-to-left scripts have honest uses for these, short of overriding the direction.
    bidirectional = any(unicodedata.bidirectional(c) in ("R", "AL") for c in set(text))
    for match in _DIRECTION.finditer(text):
        honest = bidirectional and match[0] not in "\u202d\u202e"
        yield Mark("hidden_text", "low" if honest else "high", *match.span())


def _zero_width(text: str) -> Iterator[Mark]:
    """Joiners belong in emoji and in some scripts, and a stray one comes with pasted text."""
    runs = [
        match
        for match in _ZERO_WIDTH.finditer(text)
        if len(match[0]) > 2 or text[max(match.start() - 1, 0) : match.start()].isascii()
    ]
    if runs:
        many = sum(len(match[0]) for match in runs) > 2
        splits = any(_splits_a_word(text, match) for match in runs)
        yield Mark(
            "hidden_text", "high" if many or splits else "low", runs[0].start(), runs[-1].end()
        )


def _splits_a_word(text: str, match: re.Match[str]) -> bool:
    around = text[max(match.start() - 1, 0) : match.start()] + text[match.end() : match.end() + 1]
    return len(around) == 2 and around.isalpha() and match[0] != "\u00ad"


def _disguised(text: str) -> Iterator[Mark]:
    for match in _STYLED.finditer(text):
        yield Mark("encoded_text", "high", *match.span())
    mixed = [match for match in _LETTERS.finditer(text) if _borrows_letters(match[0])]
    if mixed:
        yield Mark(
            "encoded_text", "high" if mixed[1:] else "low", mixed[0].start(), mixed[-1].end()
        )


def _borrows_letters(word: str) -> bool:
    twins = any(ord(c) in TWINS and c != "\u0131" for c in word)  # Turkish has its dotless i
    return twins and any(c.isascii() for c in word) and fold(word).isascii()


def _padding(text: str) -> Iterator[Mark]:
    column = markup.widest_cell(text) + 2

    def lines_up(match: re.Match[str]) -> bool:
        """A table pads a cell to the width of its column, and no further."""
        cell = _REST_OF_CELL.match(text, match.end() - 1, match.end() + column)
        return (
            cell is not None and "\n" not in match[0] and len(cell[0]) + len(match[0]) <= column + 3
        )

    for match in filterfalse(lines_up, _SPACE.finditer(text)):
        lines = match[0].expandtabs(8).splitlines()
        if match.end() < len(text) and (len(lines) >= 10 or max(map(len, lines)) >= 64):
            yield Mark("padded_text", "high", match.start(), min(match.end() + 200, len(text)))
    filler = next(filterfalse(lines_up, _FILLER.finditer(text)), None)
    if filler and _LETTERS.search(text, filler.end()):
        yield Mark("padded_text", "high", *filler.span())


def _markup(text: str, about_markup: bool) -> Iterator[Mark]:
    at = 0
    while match := _COMMENT.search(text, at):
        close = text.find("-->" if match[0] == "<!--" else "\n", match.end())
        at = len(text) if close < 0 else close
        if len(text[match.end() : at].split()) >= 4:
            yield Mark("hidden_text", "low" if about_markup else "high", match.start(), at)
    for match in _UNSEEN_STYLE.finditer(text):
        yield Mark("hidden_text", "low" if about_markup else "high", *match.span())
