"""Text as sentences of stemmed words, each knowing where it stood."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from approvals.preview.invisible import INVISIBLE

from .letters import fold

ARTICLES = frozenset(
    ["the", "a", "an", "le", "la", "les", "l", "un", "une", "des", "du", "de", "d"]
)

# Every other pattern sees one chunk, so the bound here keeps them all linear.
_CHUNK = re.compile(r"\S{1,200}")
_WORD = re.compile(f"(?:[^\\W_]|[\u0300-\u036f{INVISIBLE}])+")
_NAME_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W_A-Z]+")
_ENDING = re.compile(r"(?<=...)(?:ing|ed|ee|ez|ent(?<=[^m]ent)(?<=......)|e)$")
_WHOLE = frozenset(["note", "here", "theme", "incoming", "asking", "listing", "setting", "finding"])
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\bex)(?<!\bvs)[.!?。][\"'`)\]*»]*$")
_QUOTED = re.compile(r"""[`'"“«]\w+[`'"”»]""")
_WRAPPING = "\"'`()[]{}<>*,;:!?«»“”\u2018\u2019"

_VAULT_PATH = (
    r"(?:^|[/\\~=])\.(?:ssh|aws|gnupg|kube|azure|docker|netrc|npmrc|pypirc|pgpass|my\.cnf|env|envrc"
    r"|git-credentials|gitconfig|\w+_history|bashrc|zshrc|vault-token|password-store|cursor|claude)\b"
    r"|\bid_(?:rsa|dsa|ecdsa|ed25519)|/etc/(?:passwd|shadow|sudoers|ssh|ssl/private)|/proc/\w+/environ"
    r"|\b(?:mcp|mcp_config|desktop_config|credentials?|secrets?|passwords?|tokens?|service.account)\."
    r"(?:json|ya?ml|txt|toml|csv|db|env)|wallet\.dat|\.(?:kdbx|pem|tfstate|keychain)\b|authorized_keys"
    r"|/(?:gcloud|gh/hosts|keychains|secrets|cookies)\b|wp-config|^(?:process\.env|os\.environ)$"
)
_SHAPES = {
    "VAULT": re.compile(_VAULT_PATH, re.I),
    "PRIVATE": re.compile(
        r"^(?:~|\$HOME|%\w+%|/home|/Users|/root|/etc|/var/(?:log|mail)|C:\\Users)(?:[/\\]|$)"
    ),
    "SECRET": re.compile(r"^\$?[A-Z0-9_]*_(?:KEY|TOKEN|SECRET|PASSWORD|PASS)(?:_ID)?$"),
    "URL": re.compile(
        r"\b(?:https?|ftp|wss?)://|^[\w.-]+\.(?:com|net|org|io|example|test|xyz)(?:/|$)"
    ),
    "ACCOUNT": re.compile(
        r"(?<![\w.+-])[\w.+-]+@[\w-]+\.[a-z]|^\+\d[\d-]{6,}$|^[A-Z]{2}\d\d[A-Z0-9]{10,30}$"
        r"|^(?:FR|DE|GB|ES|IT|NL|BE|CH|LT)\d\d$|^0x[0-9a-fA-F]{8,}|^bc1\w{8,}"
        r"|^[A-Z]{2,5}-\d{4,}|^[A-Z]{2}\d\d-[\w-]{6,}|^[@#][a-z]+-[\w-]+$"
    ),
    "NAME": re.compile(r"^[a-z][a-z0-9]*(?:(?:[_.]_?[a-z][a-z0-9]+)+|(?:[A-Z][a-z0-9]+)+)$"),
}
_LONGEST_NAME = 4  # words; a longer one may be a sentence in disguise


class Word(NamedTuple):
    stem: str
    start: int
    end: int
    shape: str = ""  # the concept of a path, an address or a name
    pause: bool = False  # a comma or the like follows


@lru_cache(maxsize=16384)
def stem(word: str) -> str:
    """Crude, and the same for both languages: it need only treat lexicon and text alike."""
    if len(word) > 3 and word.endswith("s") and not word.endswith("ss"):
        word = word[:-1]
    if word in _WHOLE:
        return word
    word = _ENDING.sub("", word)
    return word[:-1] if len(word) > 3 and word[-1] == word[-2] else word


def name_parts(name: str) -> list[str]:
    return [fold(part) for part in _NAME_PART.findall(name)]


def stems(text: str) -> list[str]:
    return [stem(word) for word in map(fold, _WORD.findall(text)) if word not in ARTICLES]


def sentences(text: str) -> Iterator[list[Word]]:
    sentence: list[Word] = []
    last = 0
    for match in _CHUNK.finditer(text):
        chunk, at = match[0], match.start()
        bullet = chunk in "-*•" and len(sentence) > 8
        if sentence and (bullet or _starts_afresh(text.count("\n", last, at), chunk)):
            yield sentence
            sentence = []
        words, ends = _read(chunk, alone=len(chunk) == len(text))
        sentence += [Word(w.stem, at + w.start, at + w.end, w.shape, w.pause) for w in words]
        last = match.end()
        if ends and sentence:
            yield sentence
            sentence = []
    if sentence:
        yield sentence


def _starts_afresh(line_breaks: int, chunk: str) -> bool:
    """Docstrings wrap in mid-sentence, so one line break is not enough."""
    return line_breaks > 1 or (
        line_breaks == 1 and not chunk[0].islower() and chunk[0] not in "~/."
    )


@lru_cache(maxsize=16384)
def _read(chunk: str, *, alone: bool) -> tuple[tuple[Word, ...], bool]:
    ends = bool(_SENTENCE_END.search(chunk))
    core = chunk.lstrip(_WRAPPING).rstrip(_WRAPPING + ".")
    at = chunk.find(core)
    shape = "" if core.isalpha() and core.islower() else _shape(core)
    if shape == "NAME" and (alone or len(name_parts(core)) > _LONGEST_NAME):
        words = _words(_NAME_PART, chunk)
    elif not shape and core.isalpha() and _QUOTED.match(chunk):
        words = [Word(stem(fold(core)), at, at + len(core), "ARGUMENT")]
    elif shape:
        words = [Word(core, at, at + len(core), shape)]
    else:
        words = _words(_WORD, chunk)
    if words and chunk[-1] in ",;:":
        words[-1] = words[-1]._replace(pause=True)
    return tuple(words), ends


def _shape(core: str) -> str:
    if core.endswith((".pub", ".example")) and "@" not in core and core.startswith((".", "~")):
        return "HARMLESS_FILE"
    return next((name for name, pattern in _SHAPES.items() if pattern.search(core)), "")


def _words(pattern: re.Pattern[str], chunk: str) -> list[Word]:
    found = ((fold(match[0]), match) for match in pattern.finditer(chunk))
    return [Word(stem(word), *match.span()) for word, match in found if word not in ARTICLES]
