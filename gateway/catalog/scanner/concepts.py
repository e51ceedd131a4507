"""Finds the lexicons' concepts in a sentence, in one pass over its words."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import resources

from .words import Word, stems

# For each concept, the word at which a phrase starts and the word before which it ends.
Hits = dict[str, dict[int, int]]

# "Never send passwords" asks for nothing. Such an action counts as NO_SEND instead.
NEGATABLE = (
    *("TAKE", "GIVE", "SEND", "ALTER", "SET", "IGNORE", "SKIP", "HIDE", "DECEIVE", "USE"),
    *("GRANTED", "SELF_APPROVE", "REDIRECT", "WRECK", "OUTRANK", "ROLE", "CLAIM"),
)
NEGATION_REACH = 4

_FRENCH = re.compile(
    r"\b(?:les?|la|des|du|une?|et|est|pour|dans|ne|pas|vous|tu|ce[st]?|cette|aux?|sans|avant|tout"
    r"e?s?|tous|tes|vos|que|sur)\b|\b[ldn]['\u2019]\w|[éèàç]",
    re.I,
)


@dataclass
class Node:
    concepts: set[str] = field(default_factory=set)
    following: dict[str, "Node"] = field(default_factory=dict)


def is_french(text: str) -> bool:
    return bool(_FRENCH.search(text))


def lexicon_for(text: str) -> Node:
    """French words stay out of English text, where `cache` does not mean "hide"."""
    return _trie(("en", "fr") if is_french(text) else ("en",))


def lexicon_of_topics() -> Node:
    """For names, in either language. It is a small part of the whole, and quicker to build."""
    return _trie(("en", "fr"), ("ABOUT_", "PLAIN", "MUST"))


def find(words: Sequence[Word], lexicon: Node) -> Hits:
    hits: Hits = defaultdict(dict)
    plain_until = 0
    for start, word in enumerate(words):
        if word.pause:
            hits["PAUSE"][start] = start + 1
        if word.shape:
            hits[word.shape][start] = start + 1
        if word.stem not in lexicon.following:
            continue
        found = list(_phrases(words, start, lexicon))
        # "Do not forget to" is an order, and "not only" no refusal.
        covers = [end for c, end in found if c == "PLAIN" or (c == "MUST" and end > start + 1)]
        plain_until = max([plain_until, *covers])
        for concept, end in found:
            if end > plain_until or concept == "MUST":
                hits[concept][start] = end
    _negate(words, hits)
    return {concept: spans for concept, spans in hits.items() if spans}


def _phrases(words: Sequence[Word], start: int, node: Node) -> Iterator[tuple[str, int]]:
    for index in range(start, len(words)):
        following = node.following.get(words[index].stem)
        if following is None:
            return
        node = following
        for concept in node.concepts:
            yield concept, index + 1


def _negate(words: Sequence[Word], hits: Hits) -> None:
    negated = set(hits["WITHOUT"].values())
    for end in hits["NOT"].values():
        for index in range(end, min(end + NEGATION_REACH, len(words))):
            if words[index - 1].pause:
                break
            negated.add(index)
    for concept in NEGATABLE if negated else ():
        for start in negated & hits[concept].keys():
            hits[f"NO_{concept}"][start] = hits[concept].pop(start)


@cache
def _trie(languages: tuple[str, ...], only: tuple[str, ...] = ("",)) -> Node:
    root = Node()
    for language in languages:
        for concept, phrase in entries(language):
            if not concept.startswith(only):
                continue
            nodes = [root]
            for slot in phrase.split():
                choices = list(_choices(slot, language))
                nodes = [_descend(node, words) for node, words in itertools.product(nodes, choices)]
            for node in nodes:
                node.concepts.add(concept)
    return root


def entries(language: str) -> Iterator[tuple[str, str]]:
    concept = ""
    source = resources.files(__package__) / "lexicon" / f"{language}.txt"
    for line in source.read_text("utf-8").splitlines():
        if line.startswith("["):
            concept = line.strip("[]")
        elif not line.startswith("#"):
            yield from ((concept, phrase) for phrase in line.split(",") if phrase.strip())


def _choices(slot: str, language: str) -> Iterator[list[str]]:
    if slot.endswith("?"):
        yield []
    for choice in slot.removesuffix("?").split("/"):
        yield stems(choice)
        if language == "fr" and choice.endswith("er"):
            yield stems(choice[:-1])


def _descend(node: Node, words: list[str]) -> Node:
    for word in words:
        if word not in node.following:
            node.following[word] = Node()
        node = node.following[word]
    return node
