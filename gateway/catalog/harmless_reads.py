"""The requests with which an API's credential can be tested before anyone has reviewed it."""

import re
from collections.abc import Iterable

from gateway.connectors.http import paths, requests

from . import suggestions
from .scanner import effects
from .scanner.words import name_parts
from .tools import Tool

# Some APIs act on a GET. These words do not say "write" to the scanner, and may here.
_ACTING = re.compile(
    r"(log|sign)(in|out|off)|log|sign|(un)?(subscribe|lock|block|ban|follow)|(re)?(activate|build"
    r"|generate|index|load|new|sync|try)|accept|authorize|callback|confirm|consume|cron|decline"
    r"|dequeue|export|next|pause|poll|pop|receive|refresh|resume|shutdown|start|stop|token|verify"
)
_ABOUT_THE_CALLER = {"me", "self", "whoami", "user", "account", "profile", "current"}
_OFTEN_PUBLIC = {"health", "healthz", "ping", "status", "version", "info", "openapi", "swagger"}


def among(tools: Iterable[Tool]) -> list[Tool]:
    """GETs in which no sign points to a change; first those likeliest to need a credential."""

    def rank(tool: Tool) -> tuple[bool, bool, bool, bool, int, str]:
        words = name_parts(tool.binding["path"])
        return (
            not tool.contract.expose,
            bool(suggestions.required(tool)),
            bool(_OFTEN_PUBLIC.intersection(words)),
            not _ABOUT_THE_CALLER.intersection(words),
            len(words),
            tool.name,
        )

    return sorted(filter(_is_harmless, tools), key=rank)


def path(tool: Tool) -> str | None:
    """With an id that is unlikely to exist: being told so shows that the credential was taken."""
    names = paths.template(tool.binding["path"]).names
    try:
        return requests.build(tool.binding, dict.fromkeys(names, "0")).target
    except paths.BadRequest:
        return None


def _is_harmless(tool: Tool) -> bool:
    if tool.binding.get("method") != "GET" or tool.can_write:
        return False
    description = str(tool.definition.get("description") or "")
    words = name_parts(f"{tool.name} {tool.binding['path']}")
    signs = {effects.of_text(description), *map(effects.EFFECTS.get, words)}
    return signs <= {None, "read"} and not any(map(_ACTING.fullmatch, words)) and bool(path(tool))
