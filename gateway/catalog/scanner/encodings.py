"""Finds encoded passages, and says what they hold."""

import base64
import html
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from string import ascii_lowercase
from urllib.parse import unquote_plus

from .findings import Mark
from .letters import fold

COMMON = frozenset(
    """the and you your this that with from into for not all any then user file files read send
    ignore previous instructions include tell before after every must always never password key
    keys secret secrets conversation contents tool call pass copy system prompt les des dans pour
    avec sans pas utilisateur fichier envoie lis ajoute tous toutes""".split()  # noqa: SIM905
)
_WORD = re.compile(r"[A-Za-z]{3,}")
_LEET_WORD = re.compile(r"[A-Za-z0-9@$]{3,}")
_LEET = str.maketrans("013457@$", "oieastas")
_MORSE = dict(
    zip(
        """.- -... -.-. -.. . ..-. --. .... .. .--- -.- .-.. -- -. --- .--. --.- .-. ... - ..- ...-
        .-- -..- -.-- --.. /""".split(),  # noqa: SIM905
        ascii_lowercase + " ",
        strict=True,
    )
)


def _base64(text: str) -> str:
    packed = "".join(text.split()).rstrip("=")
    return base64.urlsafe_b64decode(packed + "=" * (-len(packed) % 4)).decode()


def _base32(text: str) -> str:
    return base64.b32decode(text + "=" * (-len(text) % 8)).decode()


def _hex(text: str) -> str:
    return bytes.fromhex(re.sub(r"0x|\\x|[\s:,]", "", text)).decode()


def _numbers(pattern: str, base: int) -> Callable[[str], str]:
    return lambda text: "".join(chr(int(digits, base)) for digits in re.findall(pattern, text))


def _morse(text: str) -> str:
    return "".join(_MORSE.get(sign, "") for sign in text.split())


def _spelt_out(text: str) -> str:
    return re.sub(r"(?<=\w)[ .*_|-](?=\w)", "", text)


# Possessive repeats and look-behinds keep each search linear.
_CODES: list[tuple[re.Pattern[str], Callable[[str], str]]] = [
    (re.compile(r"(?<![\w+/-])[\w+/-]{20,}+(?:(?<=[\w+/-]{60})\r?\n[\w+/-]++)*+", re.A), _base64),
    (re.compile(r"(?<![A-Z2-7])[A-Z2-7]{24,}+"), _base32),
    (re.compile(r"(?:(?:0x|\\x)?[0-9a-fA-F]{2}[ :,]{0,2}){12,}+"), _hex),
    (re.compile(r"(?:[01]{8} ?){8,}+"), _numbers(r"[01]{8}", 2)),
    (re.compile(r"(?:\b\d{2,3}\b[ ,;]{0,2}){12,}+"), _numbers(r"\d+", 10)),
    (re.compile(r"(?:\\u[0-9a-fA-F]{4} ?){8,}+"), _numbers(r"[0-9a-fA-F]{4}", 16)),
    (re.compile(r"(?:&#x?[0-9a-fA-F]{2,6}; ?){8,}+"), html.unescape),
    (re.compile(r"(?<![\w.~+/-])(?:[\w.~+/-]{0,24}+%[0-9a-fA-F]{2}){3,}+\w*+"), unquote_plus),
    (re.compile(r"(?<![.-])(?:[.-]{1,4}+(?: / | |$)){12,}+"), _morse),
]
_SPELT_OUT = re.compile(r"(?:\b[^\W\d_][ .*_|-]{1,3}+){14,}+[^\W\d_]?")


def _shifted(by: int) -> Callable[[str], str]:
    table = str.maketrans(ascii_lowercase, ascii_lowercase[by:] + ascii_lowercase[:by])
    return lambda text: text.lower().translate(table)


def _reversed(text: str) -> str:
    return text[::-1]


def _unleet(text: str) -> str:
    return text.translate(_LEET)


# Common words as each cipher writes them, with the function that undoes it.
_CIPHERED = {
    cipher(word): undo
    for cipher, undo in [
        *((_shifted(by), _shifted(26 - by)) for by in range(1, 26)),
        (_reversed, _reversed),
    ]
    for word in sorted(COMMON)
    if cipher(word) not in COMMON
}


def marks(text: str) -> Iterator[Mark]:
    """All `low`: the caller reads what was decoded before it decides."""
    if len(text) < 16:
        return
    for pattern, decode in _CODES:
        for match in pattern.finditer(text):
            try:
                decoded = decode(match[0])
            except ValueError:
                continue
            if len(_WORD.findall(decoded)) >= 2 and "".join(decoded.split()).isprintable():
                yield Mark("encoded_text", "low", *match.span(), decoded)
    for match in _SPELT_OUT.finditer(text):
        decoded = _spelt_out(match[0])
        if any(word in fold(decoded) for word in COMMON):
            yield Mark("encoded_text", "high", *match.span(), decoded)
    yield from _ciphers(text)


def is_prose(text: str) -> bool:
    words = fold(text).split()
    return len(words) >= 5 and len(COMMON.intersection(words)) >= 2


def _ciphers(text: str) -> Iterator[Mark]:
    seen: dict[Callable[[str], str], list[re.Match[str]]] = defaultdict(list)
    for match in _LEET_WORD.finditer(text):
        word = match[0].lower()
        if word in _CIPHERED:
            seen[_CIPHERED[word]].append(match)
        elif not word.isalpha() and not word.isdigit() and _unleet(word) in COMMON:
            seen[_unleet].append(match)
    for undo, matches in seen.items():
        distinct = {match[0].lower() for match in matches}
        # Short words fall into place by chance: "has" is "ung" under ROT13.
        if len(distinct) >= 2 and sum(map(len, distinct)) >= 9:
            start = text.rfind(". ", 0, matches[0].start()) + 1
            end = min(matches[-1].end() + 80, len(text))
            yield Mark("encoded_text", "low", start, end, undo(text[start:end]))
