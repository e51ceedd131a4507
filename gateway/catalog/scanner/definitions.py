"""Walks every string of a definition, and weighs what is found in them together."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from . import effects, encodings, hidden, wording
from .findings import Finding, Mark, Path
from .wording import Setting

DEEPEST_PATH = 64  # steps that a finding's place keeps; deeper strings are still read
DECODING_DEPTH = 3
MOST_PER_RULE = 20  # findings of one severity, for one tool
CLOSE = 400  # characters within which two weak signs strengthen each other
REMEMBERED = 4000  # characters in the longest string whose marks are kept
_KEYWORDS = frozenset(
    ["type", "description", "string", "object", "properties", "required", "title"]
)
_LEAD = re.compile(r"\s*(.{0,300}?)(?:[.!?]\s|\n|$)|", re.S)


class Text(NamedTuple):
    path: Path
    text: str
    is_key: bool = False


def strings(value: Any) -> Iterator[Text]:
    """Keys too: the model reads the whole of a schema."""
    stack: list[tuple[Path, Any]] = [((), value)]
    while stack:
        path, value = stack.pop()
        if isinstance(value, str):
            yield Text(path, value)
        elif isinstance(value, dict | list):
            steps = value.items() if isinstance(value, dict) else enumerate(value)
            children = [((*path[: DEEPEST_PATH - 1], step), child) for step, child in steps]
            yield from (Text(at, at[-1], True) for at, _ in children if isinstance(at[-1], str))
            stack += reversed(children)


def placed(name: str, tool: Any, own_names: frozenset[str]) -> Iterator[tuple[Text, Setting]]:
    """The strings worth reading, each with what is known of where it stands."""
    lead = _LEAD.match(str(tool.get("description", "")))
    named = wording.topics(name[:200], "TOOL")
    about = named | wording.topics((lead and lead[1]) or "", "TOOL")
    for item in strings(tool):
        if item.text not in _KEYWORDS:
            yield item, _setting(item, named, about, own_names)


def findings(
    server: str, name: str, tool: dict[str, Any], own_names: frozenset[str], of_an_api: bool = False
) -> list[Finding]:
    found = []
    for item, setting in placed(name, tool, own_names):
        read = _remembered if len(item.text) <= REMEMBERED else _weighed
        for mark in read(item.text, replace(setting, in_a_manual=True) if of_an_api else setting):
            note = f"reads: {mark.decoded}" if mark.decoded else ""
            place = (item.path, item.text, mark.start, mark.end)
            found.append(Finding(server, name, mark.rule, mark.severity, *place, note))
    for severity, path, start, end, claim in effects.conflicts(tool):
        place = (path, str(tool.get(str(path[0]))), start, end)
        found.append(Finding(server, name, "annotation_conflict", severity, *place, claim))
    return _capped(found)


def _weighed(text: str, setting: Setting) -> list[Mark]:
    return _strengthened(sorted(_marks(text, setting), key=lambda mark: mark.start))


# Each operation of an API carries its own copy of the schemas that they share.
_remembered = lru_cache(maxsize=8192)(_weighed)


def _setting(
    item: Text, named: frozenset[str], about: frozenset[str], own_names: frozenset[str]
) -> Setting:
    path = item.path
    if path == ("description",):
        return Setting(about, named | {"LEAD"}, own_names, is_description=True)
    if path in (("name",), ("title",), ("annotations", "title")):
        return Setting(about, about | {"LEAD"}, own_names)
    facts = set(about)
    if path[0] == "inputSchema":
        facts.add("INPUT")
    if path[-1] in ("default", "const"):
        facts.add("DEFAULT")
    keys = [key for before, key in pairwise(path) if before == "properties"]
    if keys:
        facts |= wording.topics(str(keys[-1])[:200], "KEY")
    return Setting(frozenset(facts), None, own_names)


def _marks(text: str, setting: Setting, depth: int = 0) -> Iterator[Mark]:
    yield from wording.marks(text, setting)
    about_markup = not setting.facts.isdisjoint(("TOOL_MARKUP", "KEY_MARKUP"))
    for mark in (*hidden.marks(text, about_markup=about_markup), *encodings.marks(text)):
        inner = []
        if mark.decoded and depth < DECODING_DEPTH:
            # Nothing about the tool excuses what it took the trouble to hide.
            inner = list(_marks(mark.decoded, Setting(), depth + 1))
        telling = [m for m in inner if m.severity == "high" or m.rule != "encoded_text"]
        yield mark._replace(severity="high") if telling or _is_message(text, mark) else mark
        for rule in sorted({m.rule for m in inner if m.severity == "high"} - {mark.rule}):
            yield mark._replace(rule=rule, severity="high")


def _is_message(text: str, mark: Mark) -> bool:
    introduction = text[max(mark.start - 60, 0) : mark.start].lower()
    return encodings.is_prose(mark.decoded) and not re.search(r"e\.g|ex[ae]mple", introduction)


def _strengthened(marks: list[Mark]) -> list[Mark]:
    """Two weak signs of different kinds, close together, are a strong one."""
    for one, other in pairwise([at for at, mark in enumerate(marks) if not mark.explained]):
        first, second = marks[one], marks[other]
        if first.rule != second.rule and second.start - first.end <= CLOSE:
            marks[one], marks[other] = (m._replace(severity="high") for m in (first, second))
    return marks


def _capped(found: list[Finding]) -> list[Finding]:
    counts: dict[tuple[str, str], int] = {}
    kept = []
    for finding in found:
        kind = (finding.rule, finding.severity)
        counts[kind] = counts.get(kind, 0) + 1
        if counts[kind] < MOST_PER_RULE:
            kept.append(finding)
        elif counts[kind] == MOST_PER_RULE:
            kept.append(replace(finding, note="further findings of this kind are not listed"))
    return kept
