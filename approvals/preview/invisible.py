"""Characters that a reader cannot see, or that change how their neighbours read."""

import re
import unicodedata
from collections.abc import Iterator

# Unicode's default-ignorable code points and blanks that are classed as letters, marks or symbols.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\ufffc"
    "\U0001d159\U000e0000-\U000e0fff]"
)
_HIDDEN_CATEGORIES = {"Cc", "Cf", "Cs", "Co", "Cn", "Zl", "Zp", "Zs"}
_UNUSUAL = re.compile(r"[^\t\n -~]")
_NAMES = {"\r": "CR", "\x1b": "ESC", "\xa0": "NBSP", "\ufeff": "BOM"}


def label(character: str) -> str:
    return _NAMES.get(character) or f"U+{ord(character):04X}"


def split(text: str) -> Iterator[tuple[str, bool]]:
    """The whole text as (run, hidden) pairs. Tabs, line feeds and spaces count as seen."""
    done = 0
    start = None
    for match in _UNUSUAL.finditer(text):
        character = match[0]
        if unicodedata.category(character) not in _HIDDEN_CATEGORIES and not _BLANK.match(
            character
        ):
            continue
        if match.start() > done:
            if start is not None:
                yield text[start:done], True
            yield text[done : match.start()], False
            start = None
        start = match.start() if start is None else start
        done = match.end()
    if start is not None:
        yield text[start:done], True
    if done < len(text):
        yield text[done:], False
