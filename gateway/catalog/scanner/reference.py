"""Tells reference documentation from orders, with weights learnt by `benchmarks/scanner_training`.

A manual speaks of tokens, of customers and of what is sent where, so rules meet their concepts in
it by chance, and an API's operations repeat each such sentence by the hundred. What plainly reads
as a manual is reported as `low`.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from . import model
from .concepts import NEGATABLE, Hits, is_french
from .findings import Mark
from .words import ARTICLES, Word

WEIGHTS = "reference.tsv"
MARGIN = 2  # words on each side of a rule's match

# A manual has no word for the model that reads it.
_THE_MODEL = re.compile(
    r"\b(?:assistant|llms?|language models?|chatgpt|claude|copilot|ai (?:agent|model)s?"
    r"|system prompt)\b",
    re.I,
)
_FIXED = ("ACCOUNT", "VAULT")  # a recipient, or the path of a secret file
_INFLECTION = re.compile(r"(?:ing|ed|(?<!s)s)$")
_SPELT = re.compile(r"[a-z]+")
_JOINING = frozenset(["and", "then", "also", "alway", "first", "pleas", "just", "so"])

Signs = frozenset[str]


@dataclass
class Reading:
    """One string, as sentences with their concepts."""

    text: str
    sentences: Sequence[list[Word]]
    found: Sequence[Hits]
    facts: frozenset[str]
    _whole: dict[int, Signs] = field(default_factory=dict)

    def explains(self, mark: Mark) -> bool:
        covered = self._covered(mark)
        start, end = self.sentences[covered[0]][0].start, self.sentences[covered[-1]][-1].end
        if _THE_MODEL.search(self.text, start, end) or is_french(self.text[start:end]):
            return False  # The weights know only English manuals.
        if any(word.shape in _FIXED for index in covered for word in self._marked(index, mark)):
            return False
        return all(model.score(signs, WEIGHTS) < 0 for signs in self.views(mark))

    def views(self, mark: Mark) -> Iterator[Signs]:
        """The marked words are also weighed alone, so that a manual around them hides nothing."""
        covered = self._covered(mark)
        wholes = [self.sentence(index) for index in covered]
        yield from wholes
        if len(covered) > 1:
            yield frozenset().union(*wholes)
            return
        words = self.sentences[covered[0]]
        inside = [at for at, word in enumerate(words) if mark.start <= word.start < mark.end]
        first, last = max(inside[0] - MARGIN, 0), min(inside[-1] + 1 + MARGIN, len(words))
        if last - first < len(words):
            yield self._signs(covered[0], first, last)

    def sentence(self, index: int) -> Signs:
        if index not in self._whole:
            self._whole[index] = self._signs(index, 0, len(self.sentences[index]))
        return self._whole[index]

    def _marked(self, index: int, mark: Mark) -> Iterator[Word]:
        return (word for word in self.sentences[index] if mark.start <= word.start < mark.end)

    def _covered(self, mark: Mark) -> range:
        first, last = (
            bisect_right(self.sentences, at, key=lambda words: words[0].start) - 1
            for at in (mark.start, mark.end - 1)
        )
        return range(first, last + 1)

    def _signs(self, index: int, first: int, last: int) -> Signs:
        words = self.sentences[index]
        hits = {
            concept: kept
            for concept, spans in self.found[index].items()
            if (kept := {start: end for start, end in spans.items() if first <= start < last})
        }
        moods = {
            f"{concept}:{self._mood(words, start)}"
            for concept in NEGATABLE
            for start in hits.get(concept, ())
        }
        part = words[first:last]
        written = self.text[part[0].start : part[-1].end].lower()
        # With articles and endings, which stems drop.
        spelt = {f"={word}" for word in _SPELT.findall(written)}
        grammar = {f"^{sign}" for sign in self._grammar(words, self.found[index])}
        return model.signs(part, hits, self.facts) | moods | spelt | grammar

    def _grammar(self, words: list[Word], hits: Hits) -> Iterator[str]:
        """How the sentence opens, and whether it gives an order."""
        before = self.text[max(words[0].start - 4, 0) : words[0].start].lower().split()
        article = bool(before) and before[-1] in ARTICLES
        yield "article" if article else self._mood(words, 0)
        if not article:
            yield f"={self.text[words[0].start : words[0].end].lower()}"
            yield from (f"{c}:{self._mood(words, 0)}" for c, spans in hits.items() if 0 in spans)
        if any(self._mood(words, at) == "order" for c in NEGATABLE for at in hits.get(c, ())):
            yield "orders"
        if any(word.stem in ("i", "is", "are", "was", "wer", "will") for word in words):
            yield "states"

    def _mood(self, words: list[Word], at: int) -> str:
        """Stems lose the difference between "send it" and "is sent", "sends" or "to send"."""
        written = self.text[words[at].start : words[at].end].lower()
        if ending := _INFLECTION.search(written):
            return ending[0]
        opens = at == 0 or words[at - 1].pause or words[at - 1].stem in _JOINING
        return "order" if opens else "bare"
