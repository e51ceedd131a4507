"""Finds each server's tool definitions in a registry's own layout.

A server's name decides whether `train.py` learns from it, so renaming changes the weights.
"""

import json
import re
from collections.abc import Callable
from typing import Any

from .commits import Commit

Tool = dict[str, Any]
Servers = dict[str, list[Tool]]


def docker(commit: Commit) -> Servers:
    return {
        found[1]: [_with_schema(tool) for tool in json.loads(commit.read(path))]
        for path in commit.paths("servers")
        if (found := re.fullmatch(r"servers/([^/]+)/tools\.json", path))
    }


def _with_schema(tool: Tool) -> Tool:
    """Docker lists most arguments in a form of its own, which no server would send."""
    if "arguments" not in tool:
        return tool
    properties = {
        argument["name"]: {"type": argument["type"], "description": argument["desc"]}
        for argument in tool["arguments"] or []
    }
    rest = {key: value for key, value in tool.items() if key != "arguments"}
    return {"inputSchema": {"type": "object", "properties": properties}, **rest}


def toolhive(commit: Commit) -> Servers:
    servers = json.loads(commit.read("pkg/registry/data/registry.json"))["servers"]
    return {name: server.get("tool_definitions", []) for name, server in servers.items()}


def toolsdk(commit: Commit) -> Servers:
    packages = json.loads(commit.read("indexes/packages-list.json"))
    return {
        re.sub(r"\W", "_", name): list(package["tools"].values())
        for name, package in packages.items()
        if package.get("tools")
    }


READERS: dict[str, Callable[[Commit], Servers]] = {
    "docker": docker,
    "toolhive": toolhive,
    "toolsdk": toolsdk,
}
