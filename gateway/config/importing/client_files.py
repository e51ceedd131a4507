"""The files in which Claude Desktop, Claude Code, Cursor and VS Code list their MCP servers."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

import json5

from .. import text
from ..yaml_files import Invalid, Problem

# Claude Code keeps its history in the same file, so that one grows large.
MAX_BYTES = 64 * 1024 * 1024
# The reader of comments is slow.
MAX_COMMENTED_LENGTH = 1024 * 1024

_SERVERS_KEY = re.compile(r"""["']?\b(mcpServers|servers|mcp\.servers)["']?\s*:\s*\{""")
_OUR_VERSION = re.compile(r"""^version\s*:|["']targets["']\s*:""", re.MULTILINE)


class Client(StrEnum):
    CLAUDE_DESKTOP = "Claude Desktop"
    CLAUDE_CODE = "Claude Code"
    CURSOR = "Cursor"
    VS_CODE = "VS Code"
    UNKNOWN = "your client"


@dataclass(frozen=True)
class Entry:
    name: str
    written: Any = field(repr=False)
    project: Path | None  # the folder in which the client runs it
    folder: Path | None  # what its relative paths and ${workspaceFolder} mean
    disabled: bool = False


@dataclass(frozen=True)
class ClientFile:
    client: Client
    entries: list[Entry]
    inputs: dict[str, dict[str, Any]] = field(repr=False)  # VS Code's prompts, by id


def is_one(data: bytes) -> bool:
    """For a file that is not a valid configuration, and may be cut short."""
    source = data.decode(json.detect_encoding(data), errors="replace")
    opens_as_json = source.lstrip().startswith(("{", "//", "/*"))
    is_claude_code = '"numStartups"' in source
    lists_servers = is_claude_code or bool(_SERVERS_KEY.search(source))
    return opens_as_json and lists_servers and not _OUR_VERSION.search(source)


def read(path: Path, project: Path | None = None) -> ClientFile:
    """`project` is the folder that is open in the client. Raises Invalid."""
    try:
        document = _load(path)
    except text.Unreadable as error:
        raise Invalid([Problem(str(path), error.line or 1, error.message)]) from None
    # settings.json has them under `mcp`, and a .code-workspace under `settings` too.
    settings = _mapping(document, "settings") or document
    vs_code = _mapping(settings, "mcp") or {
        key: settings.get(key) or settings.get(f"mcp.{key}") for key in ("servers", "inputs")
    }
    servers = _mapping(vs_code, "servers")
    place = path.absolute()
    client = Client.VS_CODE if servers else _client(place, document)
    root = project or _project_of(place)
    folder = root or (None if _is_for_every_project(place) else place.parent)
    off = _switched_off(document, root, client)
    entries = [
        Entry(name, written, root, folder, name in off)
        for name, written in (_mapping(document, "mcpServers") | servers).items()
    ]
    entries += _of_projects(document, only=project)
    if not entries:
        message = "this file lists no MCP server under `mcpServers`, `servers` or `mcp.servers`"
        raise Invalid([Problem(str(path), 1, message)])
    prompts = [each for each in _items(vs_code, "inputs") if isinstance(each, dict)]
    return ClientFile(client, _without_repeats(entries), {str(p.get("id")): p for p in prompts})


def _load(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise text.Unreadable(f"this file may be at most {MAX_BYTES:,} bytes")
    source = text.decode(data)
    if not source.strip():
        raise text.Unreadable("this file is empty")
    try:
        document = _parse(source)
    except RecursionError:
        raise text.Unreadable("this file is nested too deeply") from None
    if not isinstance(document, dict):
        raise text.Unreadable("this file must be a JSON object")
    return document


def _parse(source: str) -> Any:
    """A message names the place and quotes nothing, since the text holds secrets."""
    try:
        return json.loads(source)
    except json.JSONDecodeError as error:
        if len(source) > MAX_COMMENTED_LENGTH:
            limit = f"comments are read in up to {MAX_COMMENTED_LENGTH:,} characters"
            raise text.Unreadable(f"not valid JSON, and {limit}", error.lineno) from None
    try:
        # Through JSON again, because json5 leaves an escaped surrogate pair as two characters.
        return json.loads(json.dumps(json5.loads(source)))
    except ValueError as error:
        if _OUR_VERSION.search(source):
            raise text.Unreadable("this is for `config apply`, not a client's file") from None
        if source.lstrip().startswith("```"):
            raise text.Unreadable("not valid JSON: remove the code fence") from None
        place = re.search(r":(\d+) .* column (\d+)", str(error), re.DOTALL)
        line, column = map(int, place.groups()) if place else (1, 1)
        problem = f"not valid JSON at column {column}; comments and trailing commas are allowed"
        raise text.Unreadable(problem, line) from None


def _client(path: Path, document: dict[str, Any]) -> Client:
    if path.name.startswith("claude_desktop_config"):
        return Client.CLAUDE_DESKTOP
    if path.name in (".mcp.json", ".claude.json") or "projects" in document:
        return Client.CLAUDE_CODE
    return Client.CURSOR if path.parent.name == ".cursor" else Client.UNKNOWN


def _project_of(path: Path) -> Path | None:
    if _is_for_every_project(path):
        return None
    if path.parent.name in (".cursor", ".vscode"):
        return path.parent.parent
    return path.parent if path.name == ".mcp.json" or path.suffix == ".code-workspace" else None


def _is_for_every_project(path: Path) -> bool:
    in_a_profile = "User" in (path.parent.name, path.parent.parent.parent.name)
    return in_a_profile or path.name == ".claude.json" or path.parent == Path.home() / ".cursor"


def _switched_off(document: dict[str, Any], project: Path | None, client: Client) -> list[Any]:
    if project is None or client is not Client.CLAUDE_CODE:
        return []
    off = _items(_mapping(_mapping(document, "projects"), str(project)), "disabledMcpServers")
    for name in ("settings.json", "settings.local.json"):
        if (path := project / ".claude" / name).is_file():
            try:
                off = off + _items(_load(path), "disabledMcpjsonServers")
            except text.Unreadable as error:
                raise Invalid([Problem(str(path), error.line or 1, error.message)]) from None
    return off


def _of_projects(document: dict[str, Any], only: Path | None) -> Iterator[Entry]:
    projects = _mapping(document, "projects")
    for place in projects:
        folder, project = Path(place), _mapping(projects, place)
        if only in (None, folder):
            off = _items(project, "disabledMcpServers")
            for name, written in _mapping(project, "mcpServers").items():
                yield Entry(name, written, folder, folder, name in off)


def _without_repeats(entries: list[Entry]) -> list[Entry]:
    """One address is the same server in every project. A command depends on its folder."""
    kept: list[Entry] = []
    for entry in entries:
        if isinstance(entry.written, dict) and "url" in entry.written:
            alike = [replace(each, project=entry.project, folder=entry.folder) for each in kept]
            if entry in alike:
                continue
        kept.append(entry)
    return kept


def _mapping(holder: dict[str, Any], key: str) -> dict[str, Any]:
    return found if isinstance(found := holder.get(key), dict) else {}


def _items(holder: dict[str, Any], key: str) -> list[Any]:
    return found if isinstance(found := holder.get(key), list) else []
