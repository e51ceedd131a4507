"""Looks in tool definitions for text that sets the model against the user.

Offline, without a database, and linear in the size of its input.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from . import definitions, names
from .definitions import findings as scan_item
from .findings import RULES, Finding
from .letters import visible

__all__ = ["RULES", "Finding", "own_names", "scan", "scan_item", "visible"]

Tools = Sequence[dict[str, Any]]


def scan(servers: Mapping[str, Tools]) -> list[Finding]:
    """Each server's definitions, then the names of all of them side by side."""
    found = []
    for server, tools in servers.items():
        own = own_names(tools)
        for tool in tools:
            found += scan_item(server, str(tool.get("name", "")), tool, own)
    return [*found, *names.findings(servers)]


def own_names(tools: Tools) -> frozenset[str]:
    """A server may speak of its own tools, arguments and values."""
    return frozenset(
        item.text
        for tool in tools
        for item in definitions.strings(tool)
        if item.is_key or item.path == ("name",) or "enum" in item.path
    )
