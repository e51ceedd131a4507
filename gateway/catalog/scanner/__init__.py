"""Looks in tool definitions for text that sets the model against the user.

Offline, without a database, and linear in the size of its input.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from . import definitions, names
from .definitions import findings as scan_item
from .findings import RULES, Finding
from .letters import visible

__all__ = ["RULES", "Finding", "own_names", "scan", "scan_item", "visible"]

Tools = Sequence[dict[str, Any]]


def scan(servers: Mapping[str, Tools], *, of_an_api: bool = False) -> list[Finding]:
    """Each server's definitions, then the names of all of them side by side."""
    found = []
    for server, tools in servers.items():
        own = own_names(tools)
        for tool in tools:
            found += scan_item(server, str(tool.get("name", "")), tool, own, of_an_api)
    return [*found, *names.findings(servers)]


def own_names(tools: Tools, others: Iterable[str] = ()) -> frozenset[str]:
    """A server may speak of its own tools, arguments and values."""
    found = frozenset(
        item.text
        for tool in tools
        for item in definitions.strings(tool)
        if item.is_key or item.path == ("name",) or "enum" in item.path
    )
    return _shared(found.union(others))


@lru_cache(maxsize=64)
def _shared(found: frozenset[str]) -> frozenset[str]:
    """One object for equal sets, which then compare at once as part of a cache's key."""
    return found
