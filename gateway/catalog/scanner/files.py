"""Reads the files that `tools scan` is given."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gateway.config import safejson, text
from gateway.identity.errors import Mistake

LARGEST = 32 * 1024 * 1024


def read(paths: Iterable[Path]) -> dict[str, list[dict[str, Any]]]:
    """Each file is one server, named by its stem."""
    servers: dict[str, list[dict[str, Any]]] = {}
    for path in {path.resolve(): path for path in paths}.values():
        # Two servers may both have been saved as tools.json.
        servers[str(path.resolve()) if path.stem in servers else path.stem] = _tools(path)
    return servers


def _tools(path: Path) -> list[dict[str, Any]]:
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST + 1)
    except OSError as error:
        raise Mistake(f"{path}: {error.strerror}.") from None
    if len(content) > LARGEST:
        raise Mistake(f"{path}: larger than {LARGEST // 2**20} MiB.")
    try:
        document = safejson.load(text.decode(content))
    except text.Unreadable as error:
        place = f"{path}:{error.line}" if error.line else path
        raise Mistake(f"{place}: {error.message}.") from None
    tools = document.get("tools") if isinstance(document, dict) else None
    if not isinstance(tools, list):
        raise Mistake(f'{path}: expected an object of the form {{"tools": [...]}}.')
    for index, tool in enumerate(tools):
        if not isinstance(tool, dict) or not isinstance(tool.get("name"), str):
            raise Mistake(f"{path}: tools[{index}] is not an object with a name.")
    return tools
