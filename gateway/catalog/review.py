"""What a reviewer is shown: the definitions as last read, beside the pinned ones."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Literal

from approvals.types import Json
from gateway.connectors.base import DERIVED_CONTRACT, HTTP_BINDING, Listing
from gateway.connectors.registry import KINDS

from . import exposure, pins, scanner, suggestions, validity
from .rulebook import Rulebook
from .scanner import Finding, names
from .scanner.findings import Path, place
from .tools import Tool

Change = Literal["added", "changed", "removed", "same"]
Key = tuple[str, str, int]  # a kind, a name, and how often that name came before

_ROUTES = ("_meta", HTTP_BINDING, "routes")
INSTRUCTIONS = "instructions"
# What each part of a listing holds, and the key that names one of them.
_PARTS = {
    "tools": ("tool", "name"),
    "prompts": ("prompt", "name"),
    "resources": ("resource", "uri"),
    "resource_templates": ("resource template", "uriTemplate"),
}


@dataclass(frozen=True)
class Line:
    """One value of a definition. A side that lacks it is None."""

    path: Path
    old: str | None
    new: str | None

    @property
    def where(self) -> str:
        return place(self.path, longest=None)

    @property
    def changed(self) -> bool:
        return self.old != self.new


@dataclass(frozen=True)
class Entry:
    kind: str
    name: str
    old: Json | None
    new: Json | None
    findings: list[Finding]
    tool: Tool | None
    left_out: bool = False  # an API's operation that agents do not see: its text is not scanned

    @cached_property
    def change(self) -> Change:
        if self.old is None or self.new is None:
            return "added" if self.old is None else "removed"
        if self.old is self.new:
            return "same"
        return "same" if pins.hash_of(self.old) == pins.hash_of(self.new) else "changed"

    @property
    def high(self) -> bool:
        return any(finding.severity == "high" for finding in self.findings)

    @cached_property
    def unlisted(self) -> str:
        """Why agents will not find it in their list, although it is approved and granted."""
        if self.new is None or (
            self.tool and (not self.tool.contract.expose or self.tool.disabled)
        ):
            return ""
        if self.tool is None:
            return validity.fault(self.kind, self.new)
        imported = "method" in self.tool.binding
        return validity.fault(self.kind, self.tool.published, imported=imported)

    @property
    def unpicked(self) -> bool:
        """Its name will do, unless its route or contract changed: reads and `request` use those."""
        if self.old is None or self.new is None:
            return self.left_out
        return self.left_out and self.old.get("_meta") == self.new.get("_meta")

    @property
    def lines(self) -> list[Line]:
        old, new = dict(_leaves(self.old)), dict(_leaves(self.new))
        lines = []
        for path in {**new, **old}:
            if path[:3] == _ROUTES and self.tool and self.tool.is_raw:
                continue  # They repeat the other tools' methods and paths.
            # In quotes where a text took the place of a number, or the change would not show.
            quoted = path in old and path in new and type(old[path]) is not type(new[path])
            sides = (_shown(side[path], quoted) if path in side else None for side in (old, new))
            lines.append(Line(path, *sides))
        return lines


@dataclass(frozen=True)
class Review:
    hash: str  # to be named when approving
    entries: list[Entry]

    @property
    def changes(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.change != "same"]

    @property
    def tools(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.tool]

    @property
    def limits(self) -> dict[str, list[str]]:
        """What an API's document allows and cannot be sent, with the operations of each."""
        found: dict[str, list[str]] = defaultdict(list)
        for entry in self.changes:
            for limit in entry.tool.binding.get("limits", ()) if entry.tool else ():
                found[limit].append(entry.name)
        return dict(found)

    @property
    def scope(self) -> str:
        """Names what was left out, which the configuration can change while the hash stays."""
        return pins.hash_of(sorted(entry.name for entry in self.tools if entry.left_out))


def of(book: Rulebook, target: str, seen: str) -> Review:
    """`seen` is a stored listing. The hash is computed from the very text that is shown."""
    served = book.targets[target]
    listing = served.pinned if seen == served.state.pinned else pins.load(seen)
    old, new = _items(served.pinned), _items(listing)
    settings = served.endpoint.settings
    tools = {key: Tool(target, settings, item) for key, item in new.items() if key[0] == "tool"}
    left_out = frozenset(key for key, tool in tools.items() if exposure.is_left_out(tool))
    read = [tool.definition for key, tool in tools.items() if key not in left_out]
    in_text = _in_text(target, seen, KINDS[settings.kind].own_definitions, left_out)
    findings: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for kind, finding in (*in_text, *_in_names(book, target, read)):
        findings[kind, finding.tool].append(finding)
    unreviewed = set(served.state.unreviewed or ())
    entries = []
    for key in {**new, **old}:
        kind, name, _ = key
        before, found, tool = old.get(key), findings[kind, name], tools.get(key)
        hidden = key in left_out if tool else name in unreviewed
        if tool and not hidden:
            found = [*found, *suggestions.contradictions(tool)]
            if name in unreviewed or _is_newly_picked(before, tool):
                before = None  # Nobody has read it, so all of it is shown as new.
        elif tool and not tool.can_write:
            found = list(suggestions.contradictions(tool))  # `request` and `observe` can call it.
        entries.append(Entry(kind, name, before, new.get(key), found, tool, hidden))
    return Review(pins.listing_hash(listing), entries)


def _is_newly_picked(before: Json | None, tool: Tool) -> bool:
    """For a pin of an earlier release, which does not say what its review left out."""
    if before is None or tool.settings.kind != "http":
        return False
    was, now = (
        each.get("_meta", {}).get(DERIVED_CONTRACT, {}).get("expose", True)
        for each in (before, tool.definition)
    )
    return bool(now and not was)


def _items(listing: Listing) -> dict[Key, Json]:
    """A name that is listed twice gives two items: neither may hide behind the other."""
    items = {}
    if listing.instructions:
        items[INSTRUCTIONS, INSTRUCTIONS, 0] = {"text": listing.instructions}
    for part, (kind, key) in _PARTS.items():
        repeats: dict[str, int] = defaultdict(int)
        for item in getattr(listing, part):
            name = str(item.get(key, ""))
            items[kind, name, repeats[name]] = item
            repeats[name] += 1
    return items


@lru_cache(maxsize=8)
def _in_text(
    target: str, seen: str, ours: bool, left_out: frozenset[Key]
) -> list[tuple[str, Finding]]:
    """`ours`: the definitions' `_meta` comes from our own importer, and no agent sees it."""
    items = {key: item for key, item in _items(pins.load(seen)).items() if key not in left_out}
    tools = [item for (kind, _, _), item in items.items() if kind == "tool"]
    own = scanner.own_names(tools, (name for _, name, _ in left_out))
    return [
        (kind, finding)
        for (kind, name, _), item in items.items()
        for finding in scanner.scan_item(
            target, name, _without_meta(item) if ours else item, own, ours
        )
    ]


def _without_meta(item: Json) -> Json:
    return {key: value for key, value in item.items() if key != "_meta"}


def _in_names(book: Rulebook, target: str, read: list[Json]) -> list[tuple[str, Finding]]:
    servers = {
        name: [tool.definition for tool in served.tools.values() if not exposure.is_left_out(tool)]
        for name, served in book.targets.items()
    }
    found = names.findings({**servers, target: read})
    return [("tool", finding) for finding in found if finding.server == target]


def _leaves(definition: Json | None) -> Iterator[tuple[Path, Any]]:
    stack: list[tuple[Path, Any]] = [((), definition)] if definition else []
    while stack:
        path, value = stack.pop()
        if isinstance(value, dict | list) and value:
            steps = value.items() if isinstance(value, dict) else enumerate(value)
            stack += reversed([((*path, step), child) for step, child in steps])
        else:
            yield path, value


def _shown(value: Any, quoted: bool) -> str:
    return value if isinstance(value, str) and not quoted else json.dumps(value, ensure_ascii=False)
