"""Looks in tool definitions for text that sets the model against the user.

Offline, without a database, and linear in the size of its input.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from . import definitions, names
from .findings import RULES, Finding
from .letters import visible

__all__ = ["RULES", "Finding", "scan", "scan_server", "visible"]

Tools = Sequence[dict[str, Any]]


def scan(servers: Mapping[str, Tools]) -> list[Finding]:
    """Each server's definitions, then the names of all of them side by side."""
    found = [f for server, tools in servers.items() for f in scan_server(server, tools)]
    return [*found, *names.findings(servers)]


def scan_server(server: str, tools: Tools) -> list[Finding]:
    own_names = frozenset(
        item.text
        for tool in tools
        for item in definitions.strings(tool)
        if item.is_key or item.path == ("name",) or "enum" in item.path
    )
    return [found for tool in tools for found in definitions.findings(server, tool, own_names)]
