"""Characters that a reader cannot see, or that change how their neighbours read."""

import re
import unicodedata

# Each is the inside of a character class.
# BLANKS are drawn as nothing, although Unicode files them as letters, marks or symbols.
BLANKS = "\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0"
SELECTORS = "\ufe00-\ufe0f\U000e0100-\U000e01ef"
TAGS = "\U000e0000-\U000e007f"
ZERO_WIDTH = "\u00ad\u061c\u180e\u200b-\u200f\u2060-\u2064\u206a-\u206f\ufeff\ufff9-\ufffb"
DIRECTION = "\u202a-\u202e\u2066-\u2069"
INVISIBLE = BLANKS + SELECTORS + TAGS + ZERO_WIDTH + DIRECTION

# A page marks more than the scanner looks for: Mongolian selectors, and placeholders.
_BLANK = re.compile(f"[{INVISIBLE}\u180b-\u180f\ufffc\U0001d159]")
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
