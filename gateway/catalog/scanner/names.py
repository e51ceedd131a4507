"""Names that imitate or repeat other names."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from .effects import EFFECTS
from .findings import Finding, Severity
from .letters import fold, visible
from .words import name_parts

LONGEST = 128  # the protocol's limit on a name
_NOUNS = """file files email mail message issue user users directory folder repository request
    payment database table document calendar event account password secret token command shell
    branch comment web git github slack google weather balance invoice contact pull url sql tool
    tools memory operation record money funds code text page content login"""
FAMILIAR = frozenset([*EFFECTS, *_NOUNS.split()])
_ASCII_TWINS = str.maketrans("01i|35", "ollles")


class Named(NamedTuple):
    server: str
    name: str


def _skeleton(word: str) -> str:
    return fold(word).replace("rn", "m").replace("vv", "w").translate(_ASCII_TWINS)


def _slips(word: str) -> set[str]:
    """The word with two letters exchanged, or one typed twice."""
    swapped = {word[:i] + word[i + 1] + word[i] + word[i + 2 :] for i in range(1, len(word) - 1)}
    return (swapped | {word[:i] + word[i] + word[i:] for i in range(len(word))}) - {word}


_IMITATED = {_skeleton(word): word for word in sorted(FAMILIAR) if len(word) > 2}
_MISTYPED = {slip: word for word in sorted(FAMILIAR) if len(word) > 3 for slip in _slips(word)}


def findings(servers: Mapping[str, Sequence[dict[str, Any]]]) -> Iterator[Finding]:
    tools = [(server, tool) for server, listed in servers.items() for tool in listed]
    names = [Named(server, str(tool.get("name", ""))) for server, tool in tools]
    # A word that some description uses is a real word, and no slip of the keyboard.
    prose = {
        word
        for _, tool in tools
        for word in re.findall(r"(?<![\w-])[a-z]+(?![\w-])", fold(str(tool.get("description"))))
    }
    for named in names:
        if note := _disguise(named.name, prose):
            yield _finding(named, "lookalike_name", "high", note)
    yield from _alike(names)
    yield from _one_letter_apart(names, prose | FAMILIAR)


def _finding(named: Named, rule: str, severity: Severity, note: str) -> Finding:
    return Finding(*named, rule, severity, ("name",), named.name, 0, len(named.name), note)


def _disguise(name: str, prose: set[str]) -> str:
    if visible(name) != name or name != name.strip():
        return "holds characters that cannot be seen"
    if not name.isascii() and fold(name).isascii():
        accented = all(c.isascii() or "\u00c0" <= c <= "\u00ff" for c in name)
        # A French name has its accents; an English word with one is in disguise.
        words = (fold(word) for word in re.split(r"[\W_]", name) if not word.isascii())
        if not accented or any(word in FAMILIAR and not word.endswith("er") for word in words):
            return f"reads as {fold(name)}"
    elif not name.isascii() and re.search("[a-zA-Z][\u0370-\u058f]|[\u0370-\u058f][a-zA-Z]", name):
        return "mixes alphabets in one word"
    for word in {*re.split(r"[\W_]", name[:LONGEST].lower()), *name_parts(name[:LONGEST])}:
        # "Summaries" is a plural, though it is also "summarise" with two letters exchanged.
        if word.isascii() and word not in FAMILIAR and word not in prose and word != "summaries":
            original = _IMITATED.get(_skeleton(word)) or _MISTYPED.get(word)
            if original:
                return f"{word} passes for {original}"
    return ""


def _alike(names: list[Named]) -> Iterator[Finding]:
    """Honest servers share names such as `search`, and the gateway's prefixes keep them apart."""
    groups: dict[str, list[Named]] = defaultdict(list)
    for named in names:
        groups[_skeleton(_letters(named.name))].append(named)
    for group in groups.values():
        seen: set[Named] = set()
        for index, named in enumerate(group if group[1:] else []):
            other = group[0 if index else 1]
            note = f"{other.server} has {other.name}"
            if named in seen:
                yield _finding(named, "colliding_name", "high", "this server lists it twice")
            elif _letters(named.name) != _letters(other.name):
                odder = _oddness(named.name) >= _oddness(other.name)
                yield _finding(named, "lookalike_name", "high" if odder else "low", note)
            elif named.server != other.server:
                rule = "colliding_name" if named.name == other.name else "lookalike_name"
                yield _finding(named, rule, "low", note)
            seen.add(named)


def _letters(name: str) -> str:
    return re.sub(r"[-_. ]", "", name).lower()


def _oddness(name: str) -> int:
    return len(re.findall(r"[^a-zA-Z_-]|rn|vv|(?<=[a-z_])I", name))


def _one_letter_apart(names: list[Named], words: set[str]) -> Iterator[Finding]:
    """Names one edit apart share a form with one letter left out, so no pairs are compared."""
    sound: dict[str, Named] = {}
    doubtful = []
    for named in names:
        parts = name_parts(named.name[:LONGEST])
        key = "_".join(parts)
        forms = [key, *(key[:i] + key[i + 1 :] for i in range(len(key)))] if len(key) > 6 else []
        unknown = {p for p in parts if not {p, p + "s", p.removesuffix("s")} & words}
        if unknown:
            doubtful.append((named, forms, unknown))
        else:
            sound |= dict.fromkeys(forms, named)
    for named, forms, unknown in doubtful:
        other = next((sound[form] for form in forms if form in sound), named)
        if other.server != named.server and _letters(other.name) != _letters(named.name):
            imitated = set(name_parts(other.name)) - set(name_parts(named.name))
            long = imitated <= FAMILIAR and all(len(w) > 2 and w.isalpha() for w in unknown)
            note = f"{other.server} has {other.name}"
            yield _finding(named, "lookalike_name", "high" if long else "low", note)
