"""A small notation for concepts that occur together.

    NOT 3 TELL|MENTION 4 USER, !UNLESS, ~ARGUMENT

Commas separate conditions on one sentence. A condition is a sequence of concepts, with the most
words that may lie between them. `!` forbids a sequence; `~` also accepts it in a neighbouring
sentence. Gaps are bounded, so matching is linear in the length of the sentence.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .concepts import Hits

Span = tuple[int, int]


@dataclass(frozen=True)
class Condition:
    steps: tuple[frozenset[str], ...]
    gaps: tuple[int, ...]
    forbidden: bool
    nearby: bool

    @classmethod
    def parse(cls, source: str) -> "Condition":
        parts = source.lstrip("!~").split()
        steps = tuple(frozenset(part.split("|")) for part in parts[::2])
        return cls(steps, tuple(map(int, parts[1::2])), "!" in source, "~" in source)

    def first(self, hits: Hits) -> Span | None:
        if any(step.isdisjoint(hits) for step in self.steps):
            return None
        # For each place at which the sequence so far can end, where it began.
        reached = {end: start for c in self.steps[0] for start, end in hits.get(c, {}).items()}
        # "If it is not ready, tell the user": a refusal does not reach past its clause.
        pauses = hits.get("PAUSE", {}) if "NOT" in self.steps[0] and not self.forbidden else {}
        for gap, step in zip(self.gaps, self.steps[1:], strict=True):
            options = [hits[concept] for concept in step if concept in hits]
            reached = {
                spans[at]: start
                for end, start in reached.items()
                for at in range(end, end + gap + 1)
                for spans in options
                if at in spans and (end - 1 in pauses or pauses.keys().isdisjoint(range(end, at)))
            }
            pauses = {}
        return min(((start, end) for end, start in reached.items()), default=None)


class Pattern:
    def __init__(self, source: str) -> None:
        self.source = source
        self.conditions = [Condition.parse(part.strip()) for part in source.split(",")]
        sure = (c for c in self.conditions if not c.forbidden and not c.nearby)
        self.needed = [step for condition in sure for step in condition.steps]

    def could_match(self, present: frozenset[str]) -> bool:
        return bool(Index([self]).candidates(present))

    def match(self, hits: Hits, neighbours: Sequence[Hits]) -> Span | None:
        """The words of this sentence that took part."""
        spans = []
        for condition in self.conditions:
            span = condition.first(hits)
            found = span is not None or (
                condition.nearby and any(condition.first(other) for other in neighbours)
            )
            if found == condition.forbidden:
                return None
            if span is not None and span[0] >= 0:
                spans.append(span)
        return min(start for start, _ in spans), max(end for _, end in spans)


class Index:
    """Tells which patterns could match a sentence, with a bit for each step that one needs."""

    def __init__(self, patterns: Iterable[Pattern]) -> None:
        bits: dict[frozenset[str], int] = {}
        self._needs = [
            sum({bits.setdefault(step, 1 << len(bits)) for step in pattern.needed})
            for pattern in patterns
        ]
        self._meets: dict[str, int] = {}
        for step, bit in bits.items():
            for concept in step:
                self._meets[concept] = self._meets.get(concept, 0) | bit

    def candidates(self, present: Iterable[str]) -> list[int]:
        met = 0
        for concept in present:
            met |= self._meets.get(concept, 0)
        return [at for at, needs in enumerate(self._needs) if needs & met == needs]
