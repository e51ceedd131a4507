"""A Rulebook from files alone, for a machine that has no installation and reaches no target."""

import pkgutil
from collections.abc import Mapping
from pathlib import Path

from approvals.types import Json
from gateway import packs
from gateway.catalog.models import TargetState
from gateway.catalog.rulebook import Rulebook, Served
from gateway.catalog.scanner import files
from gateway.catalog.tools import Tool
from gateway.config.document import Document
from gateway.config.fields import names_a_url
from gateway.config.targets import Target
from gateway.connectors.base import HTTP_BINDING, Endpoint, Listing
from gateway.connectors.http.definitions import definitions
from gateway.connectors.http.document import MAX_BYTES, BadDocument
from gateway.connectors.registry import KINDS
from gateway.identity.errors import Mistake


def rulebook(workspace: str, document: Document, saved: Mapping[str, Path]) -> Rulebook:
    """`saved` names files of tool definitions, by target. Raises Mistake."""
    if strangers := saved.keys() - document.targets.keys():
        raise Mistake(f"`definitions` names {min(strangers)!r}, which is not a target.")
    targets = {}
    for name, settings in document.targets.items():
        tools = _saved(saved[name], settings) if name in saved else _inferred(name, settings)
        targets[name] = Served(
            endpoint=Endpoint(workspace, name, settings, document.limits.result_bytes, {}),
            state=TargetState(workspace=workspace, name=name),
            pinned=Listing(tools),
            tools={tool["name"]: Tool(name, settings, tool) for tool in tools},
        )
    return Rulebook(workspace, 0, 0, document, False, targets)


def _saved(path: Path, settings: Target) -> list[Json]:
    (tools,) = files.read([path]).values()
    if settings.kind == "http" and not all(HTTP_BINDING in (t.get("_meta") or {}) for t in tools):
        raise Mistake(f"{path}: for an http target, use the output of `policy definitions`.")
    return tools


def _inferred(name: str, settings: Target) -> list[Json]:
    if fixed := KINDS[settings.kind].fixed_tools:
        return list(pkgutil.resolve_name(fixed))
    if settings.kind == "mcp":
        # Only the server knows its schemas, so any arguments pass the input check.
        named = {*settings.tools, *(packs.contracts(settings.pack) if settings.pack else ())}
        return [{"name": tool, "inputSchema": {"type": "object"}} for tool in sorted(named)]
    pack = packs.module(settings.pack) if settings.pack else None
    source = str(settings.openapi or getattr(pack, "OPENAPI", ""))
    if names_a_url(source) or (pack and not source):
        return []
    data = None
    if source:
        with open(source, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    try:
        return definitions(data, settings)
    except BadDocument as error:
        raise Mistake(f"The OpenAPI document of {name} cannot be used: {error}.") from None
