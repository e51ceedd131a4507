"""Characters that a reader cannot see, or that change how their neighbours read."""

import re
import unicodedata

# Unicode's default-ignorable code points and blanks that are classed as letters, marks or symbols.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\ufffc"
    "\U0001d159\U000e0000-\U000e0fff]"
)
_HIDDEN_CATEGORIES = {"Cc", "Cf", "Cs", "Co", "Cn", "Zl", "Zp", "Zs"}
_NAMES = {"\r": "CR", "\x1b": "ESC", "\xa0": "NBSP", "\ufeff": "BOM"}


def labels(text: str) -> dict[str, str]:
    """A name for each such character in the text. Tabs, line feeds and spaces count as seen."""
    return {
        character: _NAMES.get(character) or f"U+{ord(character):04X}"
        for character in set(text).difference("\t\n ")
        if unicodedata.category(character) in _HIDDEN_CATEGORIES or _BLANK.match(character)
    }


def spelled_out(text: str) -> str:
    return text.translate({ord(key): f"[{label}]" for key, label in labels(text).items()})
