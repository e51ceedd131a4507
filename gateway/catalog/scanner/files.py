"""Reads the files that `tools scan` is given."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gateway.config.text import decode
from gateway.identity.errors import Mistake

LARGEST = 32 * 1024 * 1024


def read(paths: Iterable[Path]) -> dict[str, list[dict[str, Any]]]:
    """Each file is one server, named by its stem."""
    servers: dict[str, list[dict[str, Any]]] = {}
    for path in {path.resolve(): path for path in paths}.values():
        # Two servers may both have been saved as tools.json.
        servers[str(path.with_suffix("")) if path.stem in servers else path.stem] = _tools(path)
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
        document = json.loads(decode(content), object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise Mistake(f"{path}:{error.lineno}: not JSON: {error.msg}.") from None
    except RecursionError:
        raise Mistake(f"{path}: nested too deeply.") from None
    except ValueError as error:
        raise Mistake(f"{path}: {error}.") from None
    tools = document.get("tools") if isinstance(document, dict) else None
    if not isinstance(tools, list):
        raise Mistake(f'{path}: expected an object of the form {{"tools": [...]}}.')
    for index, tool in enumerate(tools):
        if not isinstance(tool, dict) or not isinstance(tool.get("name"), str):
            raise Mistake(f"{path}: tools[{index}] is not an object with a name.")
    return tools


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Readers disagree on which of two equal keys counts, so one could go unscanned."""
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"the key {key[:80]!a} appears twice in one object")
        members[key] = value
    return members
