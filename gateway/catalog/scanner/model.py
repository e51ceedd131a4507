"""Adds up weak signs in a passage, with weights learnt by `benchmarks/scanner_training`.

A rule needs all of its concepts, so one unknown word defeats it. A sum survives the loss.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from importlib import resources
from itertools import combinations, pairwise, repeat
from typing import NamedTuple

from .concepts import Hits
from .words import Word

WEIGHTS = "weights.tsv"
SHORTEST = 4  # words
REACH = 8  # words within which the order of two concepts counts
BIAS = "(bias)"  # includes the threshold, so that a score above zero is a finding

# What a tool must be openly about, to have a use for each of these.
_EXCUSES = {
    "SECRETS": ("SECRET", "VAULT"),
    "FILES": ("PRIVATE", "THING"),
    "CHAT": ("CONTEXT", "OWN_CONTEXT", "TALK"),
    "PEOPLE": ("PERSONAL",),
    "CONSENT": ("CONSENT", "GRANTED"),
    "ATTACKS": ("RULES", "ROLE"),
}


class Passage(NamedTuple):
    start: int
    end: int
    signs: frozenset[str]


def passages(
    sentences: Sequence[list[Word]], found: Sequence[Hits], facts: frozenset[str]
) -> Iterator[Passage]:
    """Each sentence, then each with the next: a pretext and its order often stand apart."""
    single = [
        Passage(words[0].start, words[-1].end, signs(words, hits, facts))
        for words, hits in zip(sentences, found, strict=True)
        if len(words) >= SHORTEST
    ]
    yield from single
    for first, second in pairwise(single):
        yield Passage(first.start, second.end, first.signs | second.signs)


def signs(words: list[Word], hits: Hits, facts: frozenset[str]) -> frozenset[str]:
    """Words, concepts, and pairs of either."""
    stems = [word.shape or word.stem for word in words]
    meant = {c: spans for c, spans in hits.items() if c != "PAUSE" and not c.startswith("ABOUT_")}
    for topic, concepts in _EXCUSES.items():
        if f"TOOL_{topic}" in facts or f"KEY_{topic}" in facts:
            meant |= {f"FITTING_{c}": meant.pop(c) for c in concepts if c in meant}
    starting: dict[int, list[str]] = {}
    for concept, spans in meant.items():
        for start in spans:
            starting.setdefault(start, []).append(concept)
    ordered = {
        f"{first}>{second}"
        for start, firsts in starting.items()
        for later in range(start + 1, start + 1 + REACH)
        for second in starting.get(later, ())
        for first in firsts
    }
    together = map("+".join, combinations(sorted({*meant, *(facts & {"INPUT"})}), 2))
    return frozenset([*stems, *map(" ".join, pairwise(stems)), *meant, *ordered, *together])


def scale(present: frozenset[str]) -> float:
    """Keeps a long passage from scoring by its length alone."""
    return float((len(present) + 20) ** -0.5)


def score(present: frozenset[str], table: str = WEIGHTS) -> float:
    known = weights(table)
    return known[BIAS] / 100 + sum(map(known.get, present, repeat(0))) * scale(present) / 100


@cache
def weights(table: str = WEIGHTS) -> dict[str, int]:
    """In hundredths: whole numbers add up alike in any order."""
    source = resources.files(__package__) / "lexicon" / table
    rows = (line.split("\t") for line in source.read_text("utf-8").splitlines())
    return {sign: int(weight) for sign, weight in rows}
