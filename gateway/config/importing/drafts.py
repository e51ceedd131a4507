"""A client's server as a target, before the target and its secrets have names."""

import json
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from ..targets import Target
from . import addresses, commands, programs, servers, wrappers
from .client_files import Entry
from .servers import LeftOut, Server
from .values import MARK, Hidden, Sources, Values

# Leaves room for a number after it.
_NAME_LENGTH = 28
_CONNECT = ("counterseal-connect", "counterseal-client")


@dataclass(frozen=True)
class Draft:
    name: str  # the one that it would like
    marked: dict[str, Any]
    secrets: dict[str, Hidden]  # by mark
    notes: list[str]

    def settings(self, names: Mapping[str, str]) -> dict[str, Any]:
        """`names` gives each mark its name in the vault."""
        placeholders = {}

        def placeholder(mark: re.Match[str]) -> str:
            name = names[mark[0]]
            placeholders[name] = {"secret": name}
            return f"{{{name}}}"

        def written(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: written(each) for key, each in value.items()}
            if isinstance(value, list):
                return [MARK.sub(placeholder, word) for word in value]
            if not isinstance(value, str):
                return value
            return {"secret": names[value]} if value in names else MARK.sub(placeholder, value)

        found: dict[str, Any] = written(self.marked)
        return found | ({"placeholders": placeholders} if placeholders else {})

    @property
    def target(self) -> Target:
        """With stand-ins for the names of its secrets."""
        names = {mark: f"secret-{number}" for number, mark in enumerate(self.secrets)}
        return Target.model_validate(self.settings(names))


def of(entry: Entry, sources: Sources, our_url: str, *, packs: bool = True) -> Draft:
    """Raises LeftOut."""
    server = servers.described(entry.written)
    if entry.disabled or server.disabled or not server.enabled:
        raise LeftOut("it is disabled")
    if server.sandboxed:
        raise LeftOut("it runs in the editor's sandbox, and Counterseal would run it without one")
    values, notes = Values(sources, entry.folder), list[str]()
    marked = _settings(entry, server, values, notes, our_url, packs=packs)
    if server.disabled_tools:
        marked["tools"] = {tool: {"expose": False} for tool in server.disabled_tools}
    if read := dict.fromkeys(values.variables_read):
        notes.append(f"Read from this shell: {', '.join(read)}.")
    if server.unread_keys:
        notes.append(f"Not carried over: {', '.join(server.unread_keys)}.")
    used = MARK.findall(json.dumps(marked, ensure_ascii=False))
    name = slug(entry.name)[:_NAME_LENGTH].rstrip("-_") or "server"
    draft = Draft(name, marked, {mark: values.hidden[mark] for mark in used}, notes)
    try:
        _ = draft.target
    except ValidationError as error:
        raise LeftOut(servers.first_problem(error)) from None
    return draft


def slug(name: str) -> str:
    letters = "".join(
        c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c)
    )
    return re.sub(r"[^A-Za-z0-9_]+", "-", letters).strip("-_")


def _settings(
    entry: Entry, server: Server, values: Values, notes: list[str], our_url: str, *, packs: bool
) -> dict[str, Any]:
    if server.type.lower() in ("ws", "sdk"):
        raise LeftOut(f"Counterseal speaks stdio and streamable HTTP, not {server.type}")
    if server.url and not (server.command and server.type in ("", "stdio")):
        return addresses.settings(server, values, notes, our_url)
    if not server.command:
        raise LeftOut("it has neither a command nor a url")
    command = wrappers.command_of(server)
    if programs.of(command).name in _CONNECT or our_url in command:
        raise LeftOut(addresses.POINTS_AT_US)
    if reached := wrappers.behind_mcp_remote(server, command):
        notes.append("Counterseal reaches it directly, without mcp-remote.")
        return addresses.settings(reached, values, notes, our_url)
    # GitHub's pack has other tools, so it could not keep the disabled ones hidden.
    is_github = "github" in programs.of(command).name
    packs = packs and not (is_github and server.disabled_tools)
    return commands.settings(entry, server, command, values, notes, packs=packs)
