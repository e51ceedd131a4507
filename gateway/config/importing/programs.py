"""Which program a command runs, past `npx`, `uvx`, `docker run` and their like."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

_RUNNER = re.compile(r"npx|bunx|pnpx|uvx|uv|pipx|npm|pnpm|yarn|bun|node|python[\d.]*")
_CONTAINERS = ("docker", "podman")
_SUBCOMMANDS = {"run", "dlx", "exec", "tool", "x"}
_RUNNER_OPTIONS = {"--from", "--with", "--python", "-p", "--package", "--directory", "--project"}
_RUNNER_OPTIONS |= {"--registry", "--index", "--index-url", "--spec"}
_CONTAINER_SWITCH = re.compile(r"-[it]+|--(rm|init|interactive|read-only)|.*=.*")
_INSTALLED = re.compile(r".*/node_modules/((?:@[^/]+/)?[^/.][^/]*)/.*")


@dataclass(frozen=True)
class Program:
    name: str  # a package, an image or a file's name, without its version
    start: int  # where its own arguments begin in the command
    in_container: bool = False


def of(command: list[str]) -> Program:
    runner = _file_name(command[0])
    in_container = runner in _CONTAINERS
    if not (in_container or _RUNNER.fullmatch(runner)):
        return Program(runner, 1)
    words = iter(enumerate(command[1:], start=2))
    for start, word in words:
        if word.startswith("-"):
            is_switch = (
                _CONTAINER_SWITCH.fullmatch(word) if in_container else word not in _RUNNER_OPTIONS
            )
            if not is_switch:
                next(words, None)
        elif word not in _SUBCOMMANDS:
            name = re.split(r"[:@]", word)[0] if in_container else _package(word)
            return Program(name, start, in_container)
    return Program(runner, 1)


def _package(word: str) -> str:
    if installed := _INSTALLED.fullmatch(word):
        return installed[1]
    name = re.split(r"(?<=.)(?:@|==)", word)[0]
    return name if name.startswith("@") else _file_name(name).replace("_", "-")


def _file_name(word: str) -> str:
    return re.sub(r"\.(cmd|exe)$", "", PurePosixPath(word.replace("\\", "/")).name)
