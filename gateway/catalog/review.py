"""What a reviewer is shown: the definitions as last read, beside the pinned ones."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Literal

from approvals.types import Json
from gateway.connectors.base import HTTP_BINDING, Listing
from gateway.connectors.registry import KINDS

from . import pins, scanner, suggestions, validity
from .rulebook import Rulebook
from .scanner import Finding, names
from .scanner.findings import Path, place
from .tools import Tool

Change = Literal["added", "changed", "removed", "same"]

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

    @property
    def change(self) -> Change:
        if self.old is None or self.new is None:
            return "added" if self.old is None else "removed"
        return "same" if pins.hash_of(self.old) == pins.hash_of(self.new) else "changed"

    @property
    def high(self) -> bool:
        return any(finding.severity == "high" for finding in self.findings)

    @cached_property
    def unlisted(self) -> str:
        """Why agents will not find it in their list, although it is approved and granted."""
        if self.new is None or (
            self.tool and (self.tool.disabled or not self.tool.contract.expose)
        ):
            return ""
        return validity.fault(self.kind, self.tool.published if self.tool else self.new)

    @property
    def unpicked(self) -> bool:
        """One of an API's hundreds of operations, new and not for agents: its name will do."""
        http = self.tool is not None and self.tool.settings.kind == "http"
        return http and self.old is None and not (self.tool and self.tool.contract.expose)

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


def of(book: Rulebook, target: str, seen: str) -> Review:
    """`seen` is a stored listing. The hash is computed from the very text that is shown."""
    served, listing = book.targets[target], pins.load(seen)
    old, new = _items(served.pinned), _items(listing)
    ours = KINDS[served.endpoint.settings.kind].own_definitions
    findings: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for kind, finding in (*_in_text(target, seen, ours), *_in_names(book, target, listing)):
        findings[kind, finding.tool].append(finding)
    entries = []
    for key in {**new, **old}:
        kind, name, _ = key
        definition, found, tool = new.get(key), findings[kind, name], None
        if definition is not None and kind == "tool":
            tool = Tool(target, served.endpoint.settings, definition)
            found = [*found, *suggestions.contradictions(tool)]
        entries.append(Entry(kind, name, old.get(key), definition, found, tool))
    return Review(pins.listing_hash(listing), entries)


def _items(listing: Listing) -> dict[tuple[str, str, int], Json]:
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
def _in_text(target: str, seen: str, ours: bool) -> list[tuple[str, Finding]]:
    """`ours`: the definitions' `_meta` comes from our own importer, and no agent sees it."""
    listing = pins.load(seen)
    own = scanner.own_names(listing.tools)
    return [
        (kind, finding)
        for (kind, name, _), item in _items(listing).items()
        for finding in scanner.scan_item(target, name, _without_meta(item) if ours else item, own)
    ]


def _without_meta(item: Json) -> Json:
    return {key: value for key, value in item.items() if key != "_meta"}


def _in_names(book: Rulebook, target: str, listing: Listing) -> list[tuple[str, Finding]]:
    servers = {name: served.pinned.tools for name, served in book.targets.items()}
    found = names.findings({**servers, target: listing.tools})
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
