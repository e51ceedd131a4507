"""Reading the packs that a configuration names, other than built-in ones, to store them with it."""

import hashlib
import json
import stat
from pathlib import Path
from typing import Any

from pydantic import Field

from gateway import packs
from gateway.packs import installed

from . import yaml_files
from .contracts import Contract
from .fields import Section
from .pack_calls import Offered

HOST_ONLY = "a file can be named only with `counterseal config apply` on the host"


class Unavailable(Exception):
    """The message belongs at the line that names the pack."""


class PackFile(Section):
    shared: Any = None  # a place for YAML anchors
    tools: dict[str, Contract] = Field(min_length=1)


def resolve(name: Any, folder: Path | None, in_force: packs.Named | None) -> packs.Named:
    """Without a `folder` no file is opened. Raises Unavailable, or Invalid for the pack's file."""
    if not isinstance(name, str):
        raise Unavailable("must be a pack's name, or a file such as ./pack.yaml")
    # A change made in the browser neither takes up a newer pack, nor fails over a missing one.
    if in_force is not None and str(in_force) == name:
        return in_force
    if name in packs.names():
        return name
    if not _names_a_file(name):
        return _installed(name)
    if folder is None:
        raise Unavailable(HOST_ONLY)
    tools = _contracts(_read(folder / name), str(folder / name), offered([]))
    digest = hashlib.sha256(json.dumps(tools, sort_keys=True).encode()).hexdigest()
    return packs.Applied(name, True, digest, tools)


def offered(used: list[packs.Named]) -> Offered:
    """An installed pack's functions need a target of that pack, which notices when it changes."""
    ours = [pack for pack in used if isinstance(pack, str) or not pack.from_file]
    return Offered(
        frozenset(packs.namespace(str(pack)) for pack in [*packs.names(), *ours]),
        frozenset(packs.namespace(str(pack)) for pack in ours if packs.fault(pack)),
    )


def _names_a_file(name: str) -> bool:
    return "/" in name or name.lower().endswith((".yaml", ".yml", ".json"))


def _installed(name: str) -> packs.Applied:
    if name not in installed.names():
        known = ", ".join(sorted({*packs.names(), *installed.names()}))
        raise Unavailable(f"no pack is named {name!r}; there are {known}, or a file: ./pack.yaml")
    found = installed.load(name)
    if isinstance(found, installed.Unusable):
        raise Unavailable(f"the pack {name} {found.reason}{found.detail and ': '}{found.detail}")
    own = Offered(offered([]).checked | {packs.namespace(name)})
    tools = _contracts(found.contracts, str(found.pack.contracts), own)
    return packs.Applied(name, False, found.digest, tools)


def _read(path: Path) -> bytes:
    try:
        # Opening a pipe would wait for ever.
        if not stat.S_ISREG(path.stat().st_mode):
            raise Unavailable(f"{path} is not a file")
        with path.open("rb") as file:
            return file.read(yaml_files.MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        why = getattr(error, "strerror", None) or "it is no file name"
        raise Unavailable(f"{path} cannot be read: {why}") from None


def _contracts(data: bytes, filename: str, functions: Offered) -> dict[str, dict[str, Any]]:
    _, raw, lines = yaml_files.mapping(data, filename, "a mapping that has `tools`")
    written = yaml_files.validated(PackFile, raw, filename, lines, functions)
    return {tool: contract.declared() for tool, contract in written.tools.items()}
