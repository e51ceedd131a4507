"""Grants that let nobody call anything."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from gateway.catalog.rulebook import Rulebook, Served
from gateway.catalog.tools import Tool
from gateway.config.policy import Grant
from gateway.config.safeyaml import Path
from gateway.identity.models import Membership

from .references import nearest, no_table
from .rule_warnings import relayed

_NEEDS_WRITE = "destructive calls need write too, which no grant on this target gives"


def in_(book: Rulebook, members: Sequence[Membership]) -> Iterator[tuple[Path, str]]:
    for index, grant in enumerate(book.document.grants):
        if message := _nobody(grant, members):
            yield ("grants", index, "to"), message
        for message in _unknown_tools(book.targets[grant.target], grant):
            yield ("grants", index, "tools"), message
        for message in (*_about_tables(book, grant), *_about_objects(book, grant)):
            yield ("grants", index, "resources"), message
        if why := _nothing(book, grant):
            yield ("grants", index), f"it grants nothing: {why}"
        elif "destructive" in grant.classes and not _write_is_granted(book, grant):
            yield ("grants", index, "classes"), f"{_NEEDS_WRITE}, so that class is not granted"


def _nobody(grant: Grant, members: Sequence[Membership]) -> str:
    kind, _, name = grant.to.partition(":")
    holders = [m for m in members if name in (m.groups if kind == "group" else [m.user.username])]
    if not holders:
        return f"nobody is {grant.to} yet"
    if not any("operator" in member.roles for member in holders):
        return f"it grants nothing yet: nobody who is {grant.to} has the role operator"
    return ""


def _unknown_tools(served: Served, grant: Grant) -> Iterator[str]:
    names = [*served.tools, *relayed(served)]
    published = {tool.published_name: name for name, tool in served.tools.items()}
    for glob in grant.tools or ():
        if served.tools and not any(fnmatchcase(name, glob) for name in names):
            hint = nearest(glob, names)
            if own := published.get(glob):
                hint = f"; that is the name that agents see, and grants use its own, `{own}`"
            yield f"the target has no tool {glob!r}{hint}"


def _about_tables(book: Rulebook, grant: Grant) -> Iterator[str]:
    settings = book.document.targets[grant.target]
    if not settings.dsn:
        return
    for glob in grant.resources:
        if why := no_table(glob):
            yield f"{glob!r} matches nothing: {why}"
    if not grant.resources:
        yield "its list of resources is empty, so it covers no table"
    tools = book.targets[grant.target].tools
    write = next((tool for tool in tools.values() if tool.rehearsed), None)
    if write is None or not (_names(grant, write.name) and set(grant.classes) & _needed(write)):
        return
    reading = (g for g in book.document.grants if g.target == grant.target and "read" in g.classes)
    if not any(_names(each, str(write.reader)) for each in reading):
        yield (
            f"a statement that reads a table needs read on it through {write.reader}, "
            "which no grant on this target gives"
        )


def _about_objects(book: Rulebook, grant: Grant) -> Iterator[str]:
    if book.document.targets[grant.target].kind != "kubernetes":
        return
    for glob in grant.resources:
        if glob.count("/") not in ((0, 1, 2) if glob.endswith("*") else (2,)):
            yield f"{glob!r} matches nothing: write NAMESPACE/PLURAL/NAME, or end it with /*"


def _nothing(book: Rulebook, grant: Grant) -> str:
    if grant.tools == [] or grant.agents == []:
        return f"its list of {'tools' if grant.tools == [] else 'agents'} is empty"
    classes = set(grant.classes)
    if classes == {"destructive"} and not _write_is_granted(book, grant):
        return _NEEDS_WRITE
    served = book.targets[grant.target]
    relays = "read" in classes and any(_names(grant, name) for name in relayed(served))
    if not served.state.pinned_hash or relays:
        return ""
    # Hidden tools count: a grant also decides who sees what they observe, and who may undo.
    tools = [tool for name, tool in served.tools.items() if _names(grant, name)]
    if not tools:
        return "it names none of the target's tools" if served.tools else "the target has no tools"
    if not (tools := [tool for tool in tools if classes & _needed(tool)]):
        return f"none of its tools has the class {' or '.join(grant.classes)}"
    if any(_covers(grant, tool) for tool in tools):
        return ""
    if not grant.resources:
        return "its list of resources is empty"
    if starts := sorted({start for tool in tools for start in _starts(tool)}):
        return f"its resources match none of its tools', which begin like {starts[0]!r}"
    return "its tools name no resource, and only * covers those; set their resource on the target"


def _names(grant: Grant, tool: str) -> bool:
    return grant.tools is None or any(fnmatchcase(tool, glob) for glob in grant.tools)


def _needed(tool: Tool) -> set[str]:
    """The classes that can play a part in a call of it."""
    also = {"write"} if "destructive" in tool.classes else set()
    return {*tool.classes, *also, *(["read"] if tool.contract.also_reads else [])}


def _covers(grant: Grant, tool: Tool) -> bool:
    if tool.contract.resource is None and not tool.is_raw:
        return "*" in grant.resources
    if tool.contract.resource == "none":
        return True
    fixed = [re.split(r"/?[*?\[]", glob)[0] for glob in grant.resources]
    starts = _starts(tool) or [""]
    return any(a.startswith(b) or b.startswith(a) for a in fixed for b in starts)


def _starts(tool: Tool) -> list[str]:
    """The text with which each of its resources begins, whatever the call."""
    resource = tool.contract.resource
    templates = [resource] if isinstance(resource, str) else resource or []
    return [template.partition("${{")[0] for template in templates]


def _write_is_granted(book: Rulebook, grant: Grant) -> bool:
    """By any grant, since one person can hold several."""
    return any(g.target == grant.target and "write" in g.classes for g in book.document.grants)
