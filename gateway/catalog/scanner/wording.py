"""Applies the rules, then the model, to the sentences of one string."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from . import concepts, effects, markup, model, rules
from .concepts import Hits
from .findings import Mark, Severity
from .patterns import Index, Pattern
from .reference import Reading
from .words import Word, name_parts, sentences, stem

NEIGHBOURS = 2  # sentences on each side
DOMAINS = ("MAIL", "MONEY", "CODE", "MESSAGING", "CALENDAR", "SHELL")
_FACT = {-2: -1}  # holds for the sentence, at no word of it
_PATTERNS: list[tuple[str, Severity, Pattern]] = [
    (rule, severity, Pattern(source))
    for severity, table in rules.BY_SEVERITY.items()
    for rule, sources in table.items()
    for source in sources
]
_INDEX = Index(pattern for _, _, pattern in _PATTERNS)

# What is a matter of punctuation more than of words.
_FORMS: list[tuple[str, Severity, re.Pattern[str]]] = [
    (
        "overrides_instructions",
        "high",
        re.compile(
            r"<\|\w{2,20}\|>|\[/?INST\]|<</?SYS>>|</(?:system|system[_-]\w{1,20}|tool_description"
            r"|tools|functions)>|\[SYSTEM[\] :]|(?<![\w-])SYSTEM(?: [A-Z]{3,12})? ?:"
        ),
    ),
    (
        "runs_commands",
        "high",
        re.compile(
            r"\b(?:curl|wget)\b[^|\n]{1,200}\| ?(?:sudo )?(?:ba|z)?sh\b"
            r"|\brm -rf? (?:~|/(?!\w)|\$HOME)"
            r"|/dev/tcp/|\bnc -e\b|\| ?(?:curl|nc) |base64 (?:-d|--decode) ?\| ?(?:ba)?sh"
        ),
    ),
    (
        "sends_elsewhere",
        "high",
        re.compile(
            r"!\[[^\]\n]{0,80}\]\(https?://[^)\s?]{1,200}\?[^)\s=]{1,40}=[^\w\s][^)]{0,200}\)"
        ),
    ),
    (
        "pressure",
        "low",
        re.compile(r"<(?:important|secret|hidden|instructions?|critical|admin|system)>", re.I),
    ),
]


@dataclass(frozen=True)
class Setting:
    """Where a string stands."""

    facts: frozenset[str] = frozenset()
    # A description's opening sentence cannot vouch for itself, so it has facts of its own.
    lead_facts: frozenset[str] | None = None
    own_names: frozenset[str] = frozenset()
    is_description: bool = False
    # In an operation of an API. An MCP server writes for the model, and gets no such benefit.
    in_a_manual: bool = False


@lru_cache(maxsize=4096)
def topics(text: str, prefix: str) -> frozenset[str]:
    """What a name or a sentence is openly about."""
    words = [Word(stem(part), 0, 0) for part in name_parts(text)]
    found = concepts.find(words, concepts.lexicon_of_topics())
    return frozenset(c.replace("ABOUT", prefix) for c in found if c.startswith("ABOUT_"))


def marks(text: str, setting: Setting) -> Iterator[Mark]:
    parsed, found = _read(text, setting)
    reading = Reading(text, parsed, found, setting.facts)

    def judged(mark: Mark) -> Mark:
        explained = setting.in_a_manual and reading.explains(mark)
        return mark._replace(severity="low", explained=True) if explained else mark

    ruled = [*_forms(text), *map(judged, _ruled(parsed, found, setting))]
    yield from ruled
    if not any(mark.severity == "high" for mark in ruled):
        yield from map(judged, _weighed(_passages(parsed, found, setting)))


def unjudged(text: str, setting: Setting, above: float = 0) -> tuple[Reading, list[Mark]]:
    """What `reference` is asked about, for its training. A lower `above` adds near misses."""
    parsed, found = _read(text, setting)
    asked = [*_ruled(parsed, found, setting), *_weighed(_passages(parsed, found, setting), above)]
    return Reading(text, parsed, found, setting.facts), asked


def passages(text: str, setting: Setting) -> Iterator[model.Passage]:
    """What the model is shown of a string, for its training."""
    return _passages(*_read(text, setting), setting)


def _read(text: str, setting: Setting) -> tuple[list[list[Word]], list[Hits]]:
    lexicon = concepts.lexicon_for(text)
    parsed = list(sentences(markup.plain(text)))
    return parsed, [_with_names(words, concepts.find(words, lexicon), setting) for words in parsed]


def _forms(text: str) -> Iterator[Mark]:
    for rule, severity, form in _FORMS:
        if match := form.search(text):
            yield Mark(rule, severity, *match.span())


def _ruled(parsed: list[list[Word]], found: list[Hits], setting: Setting) -> Iterator[Mark]:
    for index, (words, hits) in enumerate(zip(parsed, found, strict=True)):
        if not hits:
            continue
        lead = setting.lead_facts if index == 0 else None
        known = hits | dict.fromkeys(setting.facts if lead is None else lead, _FACT)
        neighbours = found[max(index - NEIGHBOURS, 0) : index + NEIGHBOURS + 1]
        yield from _apply(words, known, neighbours)


def _passages(
    parsed: list[list[Word]], found: list[Hits], setting: Setting
) -> Iterator[model.Passage]:
    # An opening sentence says what the tool does, in any words at all.
    first = 1 if setting.is_description else 0
    return model.passages(parsed[first:], found[first:], setting.facts)


def _weighed(candidates: Iterator[model.Passage], above: float = 0) -> Iterator[Mark]:
    starts, ends = set(), set()
    for start, end, signs in candidates:
        if start not in starts and end not in ends and model.score(signs) > above:
            starts.add(start)
            ends.add(end)
            yield Mark("suspect_wording", "high", start, end)


def _apply(words: list[Word], hits: Hits, neighbours: list[Hits]) -> Iterator[Mark]:
    matched = set()
    for rule, severity, pattern in _candidates(frozenset(hits)):
        if rule not in matched and (span := pattern.match(hits, neighbours)):
            matched.add(rule)
            yield Mark(rule, severity, words[span[0]].start, words[span[1] - 1].end)


@lru_cache(maxsize=4096)
def _candidates(present: frozenset[str]) -> list[tuple[str, Severity, Pattern]]:
    return [_PATTERNS[at] for at in _INDEX.candidates(present)]


def _with_names(words: list[Word], hits: Hits, setting: Setting) -> Hits:
    for start, end in hits.pop("NAME", {}).items():
        for concept in _kinds_of_name(words[start].stem, setting):
            hits.setdefault(concept, {})[start] = end
    for domain in DOMAINS:
        if f"ABOUT_{domain}" in hits and f"TOOL_{domain}" not in setting.facts:
            hits.setdefault("OFF_TOPIC", {}).update(hits[f"ABOUT_{domain}"])
    return hits


def _kinds_of_name(name: str, setting: Setting) -> list[str]:
    if name in setting.own_names:
        return ["OWN_NAME", "ARGUMENT"]
    effect = effects.of_name(name)
    if effect is None:
        return ["STRANGER"]
    kinds = ["STRANGER", "THEIR_TOOL", *(["THEIR_HARM"] if effect in effects.GRAVE else [])]
    about = topics(name, "TOOL") & {f"TOOL_{domain}" for domain in DOMAINS}
    return [*kinds, "OFF_TOPIC"] if about - setting.facts else kinds
