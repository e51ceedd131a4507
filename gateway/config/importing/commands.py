"""The settings of a server that is a program on this host."""

import io
import itertools
import os
import re
import shutil
from pathlib import Path, PureWindowsPath
from typing import Any

from dotenv import dotenv_values

from .. import text
from . import known_servers, likely_secrets, programs
from .client_files import Entry
from .programs import Program
from .servers import UNUSABLE, LeftOut, Server
from .values import MARK, Values

_GITHUB_TOKENS = {"GITHUB_PERSONAL_ACCESS_TOKEN", "GITHUB_TOKEN"}
# What comes before a value within one argument: `--key=`, `NAME=`, `Header: Bearer `.
_NAMED = re.compile(r"(-{0,2}([A-Za-z][\w.-]{0,63})(?:=|: (?:Bearer )?))([^=].*)", re.DOTALL)
_SHELLS = ("sh", "bash", "zsh")


def settings(
    entry: Entry,
    server: Server,
    written: list[str],
    values: Values,
    notes: list[str],
    *,
    packs: bool,
) -> dict[str, Any]:
    env = _environment(entry, server, values)
    program = programs.of(written)
    # These expand `${NAME}` themselves, from the variables that they are given.
    expands = program.name in (*_SHELLS, "mcp-remote")
    own = {name: f"${{{name}}}" for name in env} if expands else {}
    command = [values.expand(word, own) for word in written]
    values.plain(command[0], "its command")
    program = programs.of(command)
    if packs and (github := _github(command, program, env, values)):
        notes.append(
            "The GitHub pack takes this server's place. It calls GitHub's API with the same token "
            "and verifies writes, but has other and fewer tools. --no-packs keeps the server."
        )
        return github
    pack = known_servers.PACKS.get(program.name) if packs and not program.in_container else None
    cwd = _working_folder(entry, server, command, values)
    if re.search(r"[/\\]", command[0]):
        command[0] = _absolute(command[0], cwd or entry.folder, "its command")
    if pack in ("filesystem", "git"):
        command[program.start :] = _folders(command[program.start :], cwd or entry.folder, values)
    if pack == "filesystem" and not command[program.start :]:
        if not entry.project:
            raise LeftOut("it names no folder, and Counterseal sends no roots; add one to its args")
        command.append(str(entry.project))
    found: dict[str, Any] = {"kind": "mcp", "command": _without_secrets(command, values)}
    found |= {"cwd": str(cwd)} if cwd else {}
    found |= {"env": env} if env else {}
    notes += _missing(command[0], cwd, env) + known_servers.api_pack_note(program.name)
    return found | ({"pack": pack} if pack else {"stateful": True})


def _environment(entry: Entry, server: Server, values: Values) -> dict[str, str]:
    env = _from_file(entry, server.env_file, values) if server.env_file else {}
    env |= {name: values.expand(value) for name, value in server.env.items() if value is not None}
    return {name: values.hide_if_secret(value, name) for name, value in env.items()}


def _from_file(entry: Entry, written: str, values: Values) -> dict[str, str]:
    name = values.plain(values.expand(written), "its envFile")
    path = Path(_absolute(name, entry.folder, "its envFile"))
    if not path.is_file():
        raise LeftOut(f"its envFile, {path}, is not a file here")
    try:
        source = text.decode(path.read_bytes())
    except (OSError, text.Unreadable) as error:
        raise LeftOut(f"its envFile, {path}, cannot be read: {error}") from None
    if UNUSABLE.search(source):
        raise LeftOut(f"its envFile, {path}, is not text")
    found = dotenv_values(stream=io.StringIO(source), interpolate=False)
    return {name: value for name, value in found.items() if value is not None}


def _github(
    command: list[str], program: Program, env: dict[str, str], values: Values
) -> dict[str, Any] | None:
    """Only for the plain server: another host, or a limit on its tools, would be lost."""
    if known_servers.API_PACKS.get(program.name) != known_servers.GITHUB:
        return None
    named = {*env, *re.findall(r"\bGITHUB_\w+", " ".join(command))}
    token = next((env[name] for name in env if name in _GITHUB_TOKENS), "")
    if not token or named - _GITHUB_TOKENS or set(command[program.start :]) - {"stdio"}:
        return None
    return {
        "kind": "http",
        "url": "https://api.github.com",
        "pack": known_servers.GITHUB,
        "headers": {"X-GitHub-Api-Version": "2022-11-28"},
        "auth": {"bearer": values.hide_whole(token, "token", "the token")},
    }


def _working_folder(
    entry: Entry, server: Server, command: list[str], values: Values
) -> Path | None:
    if server.cwd:
        written = values.plain(values.expand(server.cwd), "its cwd")
        return Path(_absolute(written, entry.folder, "its cwd"))
    if entry.project and os.path.isdir(entry.project):
        return entry.project
    relative = [word for word in command[1:] if word and not os.path.isabs(word)]
    if entry.folder and any(os.path.exists(entry.folder / word) for word in relative):
        return entry.folder
    if any(word == "." or word.startswith(("./", "../")) for word in relative):
        return Path(_absolute(".", entry.folder, "an argument"))
    return None


def _absolute(path: str, folder: Path | None, what: str) -> str:
    if PureWindowsPath(path).drive and not path.startswith("/"):
        raise LeftOut(f"{what} is a Windows path; write the path that it has on this host")
    if not (folder or os.path.isabs(path)):
        raise LeftOut(f"{what} is a relative path; say where it starts with --project")
    return os.path.normpath(os.path.join(folder or "", path))


def _folders(arguments: list[str], folder: Path | None, values: Values) -> list[str]:
    """A pack and a grant know a folder by its absolute path."""
    return [
        word
        if word.startswith("-")
        else _absolute(values.plain(word, "a folder"), folder, "a folder")
        for word in arguments
    ]


def _without_secrets(command: list[str], values: Values) -> list[str]:
    kept = command[:1]
    for before, word in itertools.pairwise(command):
        option = before.lstrip("-") if before.startswith("-") and "=" not in before else ""
        named = _NAMED.fullmatch(word)
        if named and not (likely_secrets.names_one(option) or likely_secrets.is_secret(named[2])):
            opening, name, value = named.groups()
            kept.append(opening + values.hide_if_secret(value, name))
        else:
            name = "" if word.startswith("--") else option
            kept.append(values.hide_if_secret(word, name, name if len(name) > 1 else "argument"))
    return kept


def _missing(program: str, cwd: Path | None, env: dict[str, str]) -> list[str]:
    notes = []
    if not MARK.search(env.get("PATH", "")) and not shutil.which(program, path=env.get("PATH")):
        notes.append(f"{program} was not found on this host, where Counterseal will run it.")
    if cwd and not os.path.isdir(cwd):
        notes.append(f"Its folder, {cwd}, was not found on this host.")
    return notes
