"""Contracts that read a field which is not there. Such a pairing can never verify a write."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from gateway.catalog import suggestions
from gateway.catalog.rulebook import Rulebook, Served
from gateway.catalog.tools import Tool
from gateway.config import cel_tree, expressions
from gateway.config.cel_tree import Reference
from gateway.config.safeyaml import Path

from . import references
from .references import nearest

# Keys whose value is a bare expression. Everywhere else one stands inside `${{ }}`.
_CONDITIONS = {"observe": "absent", "confirm": "absent", "undo": "when"}


def in_(book: Rulebook) -> Iterator[tuple[Path, str]]:
    for target, served in book.targets.items():
        for name, written in served.endpoint.settings.tools.items():
            if tool := served.tools.get(name):
                for key in written.declared():
                    for message in problems(served, tool, key):
                        yield ("targets", target, "tools", name, key), message


def problems(served: Served, tool: Tool, key: str) -> list[str]:
    """In one key of the tool's contract."""
    value: Any = tool.contract.declared().get(key)
    called = served.tools.get(value["tool"]) if key in _CONDITIONS and value else None
    # What a pack or the importer supplies is written for many tools, and copes with each.
    bare = replace(tool, settings=tool.settings.model_copy(update={"tools": {}}))
    supplied = _expressions(key, bare.contract.declared().get(key))
    found = [
        _unknown(tool, called, reference)
        for source in _expressions(key, value)
        if source not in supplied
        for reference in cel_tree.uses(source).references
    ]
    if called and isinstance(given := value.get("args", {}), dict):
        found += _unfit_arguments(called, given)
    return list(dict.fromkeys(filter(None, found)))


def _expressions(key: str, value: Any) -> list[str]:
    if key == "failed_when":
        return [value] if value else []
    if key not in _CONDITIONS or not value:
        return [] if key in ("restrict", "editable", "sensitive") else expressions.embedded(value)
    condition = value.get(_CONDITIONS[key])
    templates = [value.get("args"), value.get("state")]
    return [*expressions.embedded(templates), *([condition] if condition else [])]


def _unknown(tool: Tool, called: Tool | None, reference: Reference) -> str:
    variable, fields = reference[0], reference[1:]
    listed: Collection[str] | None = None
    if variable == "args" and fields:
        listed, lacking = references.arguments_beside(tool, fields), "the tool has no argument"
    elif variable == "before" and len(fields) == 1:
        listed, lacking = _state_keys(tool), "the observed state has no key"
    elif variable in ("result", "reply") and fields[1:] and fields[0] == "json":
        fields, answering = fields[1:], called if variable == "result" else tool
        if answering:
            listed = references.beside(answering.definition.get("outputSchema"), fields) or None
            lacking = f"by its definition, the answer of {answering.name} has no field"
    if listed is None or fields[-1] in listed:
        return references.unknown_field(reference)
    return f"{lacking} {'.'.join(fields)!r}{nearest(fields[-1], listed)}"


def _state_keys(tool: Tool) -> list[str] | None:
    observe = tool.contract.observe
    if observe is None or not isinstance(observe.state, dict):
        return None
    return [*observe.state, "exists"]


def _unfit_arguments(called: Tool, given: Collection[str]) -> Iterator[str]:
    for name in given:
        listed = references.arguments_beside(called, (name,))
        if listed is not None and name not in listed:
            yield f"{called.name} has no argument {name!r}{nearest(name, listed)}"
    ours = [] if called.disabled else [place[0] for place in (*called.defaults, *called.hidden)]
    for name in suggestions.required(called):
        if name not in given and name not in ours:
            yield f"{called.name} needs the argument {name!r}"
