"""Suggesting what a call is about, and its title, as `placeholders` writes them."""

import re
from collections import Counter
from collections.abc import Iterable

from . import suggestions
from .scanner import effects
from .scanner.words import name_parts, stem
from .tools import Tool

_PLAIN_NAME = re.compile(r"[\w-]{1,40}", re.ASCII)
_IDENTIFYING = {"id", "uuid", "name", "key", "path", "number", "sku", "slug", "uri", "account"}
_ENDS = {"from", "to", "source", "src", "destination", "dest", "dst", "old", "new"}
# A title goes into lists and notifications, and a resource too.
_SECRET = re.compile(r"pass(word|phrase|wd|code)?$|secret|token|credential|^(api|private|pin|otp)$")
_PROSE = {"text", "content", "body", "message", "description", "comment", "note", "html", "data"}
_PROSE |= {"query", "search", "q", "term", "sql", "pattern", "prompt", "code", "reason"}
_MOST_VALUES = 3


def looked_up_by(tools: Iterable[Tool]) -> Counter[str]:
    """How many of a target's tools require each argument by which one of its reads is asked."""
    tools = list(tools)
    reads = [tool for tool in tools if not tool.can_write or effects.of_name(tool.name) == "read"]
    keys = {name for read in reads for name in suggestions.required(read)}
    return Counter(name for tool in tools for name in suggestions.required(tool) if name in keys)


def resource_for(tool: Tool, lookups: Counter[str]) -> str:
    names = _resource_arguments(tool, lookups)
    return ("/" if names == ["owner", "repo"] else ", ").join(f"{{{name}}}" for name in names)


def summary_for(tool: Tool, lookups: Counter[str]) -> str:
    """From the name, whose words are letters and digits: the description is the target's prose."""
    words, about = name_parts(tool.name[:80]), _resource_arguments(tool, lookups)
    action, resource = " ".join(words).capitalize(), resource_for(tool, lookups)
    values = [name for name in _short_arguments(tool, "number", "boolean") if name not in about]
    if words[:1] in (["set"], ["change"]) and len(values) == 1 and _is_named(values[0], words):
        return f"{action}{f' of {resource}' if about else ''} to {{{values[0]}}}"
    if about:
        own = len(about) > 1 or about[0] in ("id", "name", "path") or _is_named(about[0], words)
        action += f" {resource}" if own else f" for {resource}"
    details = [f"{' '.join(name_parts(name))} {{{name}}}" for name in values[:_MOST_VALUES]]
    return f"{action}: {', '.join(details)}" if details else action


def _resource_arguments(tool: Tool, lookups: Counter[str]) -> list[str]:
    names = _short_arguments(tool)
    if {"owner", "repo"} <= set(names):
        return ["owner", "repo"]
    # A grant on the source alone would let a call put it anywhere.
    ends = [name for name in names if _ENDS.intersection(name_parts(name))]
    likely = [n for n in names if lookups[n] or _IDENTIFYING.intersection(name_parts(n)[-1:])]
    best = max(likely, key=lambda name: lookups[name], default=None)
    if len(ends) > 1 and (best is None or best in ends):
        return ends
    if best is None:
        return []
    noun = name_parts(best)
    return [best, *(n for n in ends if n != best and set(name_parts(n)) - _ENDS == set(noun))]


def _short_arguments(tool: Tool, *more_types: str) -> list[str]:
    """Those that every call gives, and that fit on a line."""
    schemas = suggestions.fields(tool)
    private = {*tool.contract.sensitive, *tool.contract.inject}
    return [
        name
        for name in suggestions.required(tool)
        if isinstance(schema := schemas.get(name), dict)
        and schema.get("type") in ("string", "integer", *more_types)
        and _PLAIN_NAME.fullmatch(name)
        and name not in private
        and not any(map(_SECRET.search, name_parts(name)))
        and not _PROSE.intersection(name_parts(name)[-1:])
    ]


def _is_named(argument: str, words: list[str]) -> bool:
    return bool({*map(stem, name_parts(argument))} & {*map(stem, words)})
