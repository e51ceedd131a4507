"""Importer 1 numbers schemas of the same name in an order that differs between processes."""

import json
from typing import Any

from approvals.types import Json

_PREFIX = "#/$defs/"


def as_pinned(tools: list[Json], pinned: list[Json]) -> list[Json]:
    """A tool that differs from its pin only in those numbers is the pinned one."""
    by_name = {tool["name"]: tool for tool in pinned}
    return [
        old if (old := by_name.get(tool["name"])) and _only_renumbered(old, tool) else tool
        for tool in tools
    ]


def _only_renumbered(old: Json, new: Json) -> bool:
    names = [*old.get("inputSchema", {}).get("$defs", ()), *new["inputSchema"].get("$defs", ())]
    return any(":" in name for name in names) and old != new and _neutral(old) == _neutral(new)


def _neutral(tool: Json) -> str:
    """With its named schemas numbered in the order in which it refers to them."""
    schema = dict(tool.get("inputSchema", {}))
    named = schema.pop("$defs", {})
    order: list[str] = []

    def walk(node: Any) -> Any:
        if isinstance(node, list):
            return [walk(item) for item in node]
        if not isinstance(node, dict):
            return node
        walked = {key: walk(node[key]) for key in sorted(node)}
        reference = node.get("$ref")
        if isinstance(reference, str) and (name := reference.removeprefix(_PREFIX)) in named:
            order.extend([name] * (name not in order))
            walked["$ref"] = [name.partition(":")[0], order.index(name)]
        return walked

    root = walk(schema)
    reached = [walk(named[name]) for name in order]  # `order` grows meanwhile
    return json.dumps([tool | {"inputSchema": root}, reached, len(named)], sort_keys=True)
