"""Names in the configuration that name nothing. A misspelt `sensitive` would hide nothing."""

import difflib
from collections.abc import Collection, Iterable, Iterator

from gateway import packs
from gateway.config.safeyaml import Path

from .rulebook import Rulebook, Served
from .tools import Tool

Found = Iterator[tuple[Path, str]]


def in_(book: Rulebook) -> Found:
    for name, served in book.targets.items():
        path: Path = ("targets", name)
        if not served.state.pinned_hash:
            continue
        for tool in served.endpoint.settings.tools:
            where = (*path, "tools", tool)
            yield from _unknown(where, [tool], served.tools, "the target has no tool")
            if tool in served.tools:
                yield from _in_contract(where, served, served.tools[tool])
        yield from _in_pack_file((*path, "pack"), served)


def _in_pack_file(path: Path, served: Served) -> Found:
    """Other packs are written for many versions of a server, so they may name more than it has."""
    settings = served.endpoint.settings
    if not (isinstance(settings.pack, packs.Applied) and settings.pack.from_file):
        return
    for tool in (each for each in settings.pack.tools if each not in settings.tools):
        yield from _unknown(path, [tool], served.tools, "the target has no tool")
        if tool in served.tools:
            for (key, *_), message in _in_contract((), served, served.tools[tool]):
                yield path, f"tools.{tool}.{key}: {message}"


def _in_contract(path: Path, served: Served, tool: Tool) -> Found:
    contract, schema = tool.contract, tool.definition.get("inputSchema")
    for key in ("observe", "confirm", "undo"):
        if (part := getattr(contract, key)) and "${{" not in part.tool:
            yield from _unknown((*path, key), [part.tool], served.tools, "the target has no tool")
    if isinstance(schema, dict) and isinstance(fields := schema.get("properties"), dict):
        for key in (
            "defaults",
            "inject",
            "pin",
            "restrict",
            "editable",
            "sensitive",
            "long_integers",
        ):
            if key == "sensitive" and tool.rehearsed:
                continue  # It may name columns too.
            names = [n if n in fields else n.partition(".")[0] for n in getattr(contract, key)]
            yield from _unknown((*path, key), names, fields, "the tool has no argument")
    reading = contract.confirm or contract.observe
    if reading and isinstance(reading.state, dict) and isinstance(contract.expect, dict):
        keys = [*reading.state, *(["exists"] if reading.absent else [])]
        yield from _unknown((*path, "expect"), contract.expect, keys, "the state has no key")
    if (observe := contract.observe) and isinstance(observe.state, dict):
        yield from _unknown(
            (*path, "observe"), observe.volatile, observe.state, "the state has no key"
        )


def _unknown(path: Path, names: Iterable[str], known: Collection[str], words: str) -> Found:
    for name in names:
        if name not in known:
            near = difflib.get_close_matches(name, list(known), n=1)
            yield path, f"{words} {name!r}" + (f"; did you mean `{near[0]}`?" if near else "")
