"""Characters that cannot be seen, and characters that pass for others."""

import re
import unicodedata

from approvals.preview.invisible import INVISIBLE

_INVISIBLE = re.compile(f"[{INVISIBLE}]")
_NOT_PLAIN = re.compile(r"[^\n\t -~]")

# Cyrillic, Greek, Armenian and phonetic letters, under the Latin letter that each resembles.
_TWINS = {
    "a": "\u0430\u0410\u03b1\u0391\u0251\u1d00",
    "b": "\u0412\u0392\u042c\u044c\u0299",
    "c": "\u0441\u0421\u03f2\u03f9\u1d04",
    "d": "\u0501\u1d05",
    "e": "\u0435\u0415\u0395\u03b5\u04bd\u1d07",
    "f": "\ua730",
    "g": "\u0261\u0581\u0262",
    "h": "\u04bb\u041d\u0397\u0570\u029c",
    "i": "\u0456\u0406\u03b9\u0399\u0131\u0269\u026a",
    "j": "\u0458\u0408\u03f3\u1d0a",
    "k": "\u043a\u041a\u03ba\u039a\u1d0b",
    "l": "\u04cf\u04c0\u01c0\u029f",
    "m": "\u041c\u043c\u039c\u1d0d",
    "n": "\u039d\u0578\u043f\u03b7\u0274",
    "o": "\u043e\u041e\u03bf\u039f\u0585\u1d0f",
    "p": "\u0440\u0420\u03c1\u03a1\u1d18",
    "q": "\u051b",
    "r": "\u0433\u0280",
    "s": "\u0455\u0405\ua731",
    "t": "\u0422\u0442\u03a4\u03c4\u1d1b",
    "u": "\u03c5\u057d\u1d1c",
    "v": "\u03bd\u0475\u1d20",
    "w": "\u051d\u0461\u03c9\u1d21",
    "x": "\u0445\u0425\u03c7\u03a7",
    "y": "\u0443\u0423\u03a5\u04af\u03b3\u028f",
    "z": "\u0396\u1d22",
    "-": "\u2010\u2011\u2012\u2013\u2014\u2212",
}
TWINS = {ord(twin): latin for latin, twins in _TWINS.items() for twin in twins}


def fold(text: str) -> str:
    """Lower case, without accents, styling, invisible characters or borrowed letters."""
    if text.isascii():
        return text.lower()
    plain = unicodedata.normalize("NFKD", _INVISIBLE.sub("", text)).translate(TWINS)
    return "".join(c for c in plain if not unicodedata.combining(c)).lower()


def visible(text: str) -> str:
    """Safe for a terminal or a page: whatever would be unseen or obeyed is spelt out."""
    return _NOT_PLAIN.sub(_spell, text)


def _spell(match: re.Match[str]) -> str:
    character = match[0]
    kind = unicodedata.category(character)
    if kind[0] == "C" or kind in ("Zl", "Zp") or _INVISIBLE.match(character):
        return f"<U+{ord(character):04X}>"
    return character
