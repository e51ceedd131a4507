"""Packs that other Python packages bring. One is imported only when a configuration names it."""

import hashlib
import logging
import re
import sys
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from . import built_in
from .definition import Pack

logger = logging.getLogger(__name__)

GROUP = "counterseal.packs"
# What CEL and our expressions already mean something by.
RESERVED = frozenset(
    {"args", "operation", "operator", "agent", "workspace", "target", "tool", "class", "resources"}
    | {"amount", "effect", "result", "before", "reply"}
    | {"base64", "cel", "google", "lists", "math", "optional", "sets", "strings"}
)
# No underscore, so that two names never share a namespace.
_NAME = re.compile(r"[a-z][a-z0-9]*(-[a-z0-9]+)*")
_FUNCTION = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


@dataclass(frozen=True)
class Loaded:
    pack: Pack
    contracts: bytes
    digest: str


@dataclass(frozen=True)
class Unusable:
    reason: str  # it follows "the pack NAME", and agents may read it
    detail: str = ""  # for the host


def names() -> list[str]:
    return sorted({point.name for point in _entry_points()})


@cache
def load(name: str) -> Loaded | Unusable:
    """Once in a process, like any import: the digest must be that of the code which runs."""
    points = [point for point in _entry_points() if point.name == name]
    if not points:
        return Unusable("is not installed")
    if len(points) > 1 or name in built_in.names():
        return Unusable("is not the only one of that name")
    if not _NAME.fullmatch(name) or name in RESERVED:
        return Unusable(
            "needs another name, of small letters, digits and '-', that CEL leaves free"
        )
    try:
        return _load(points[0])
    except (Exception, SystemExit) as error:  # another's code, which may do anything
        logger.exception("The pack %s cannot be loaded", name)
        return Unusable(f"cannot be loaded ({type(error).__name__})", str(error))


@cache
def _entry_points() -> list[EntryPoint]:
    try:
        return list(entry_points(group=GROUP))
    except (OSError, TypeError, ValueError):
        logger.exception("Some installed package has unreadable entry points")
        return []


def _load(point: EntryPoint) -> Loaded:
    pack = point.load()
    if not isinstance(pack, Pack):
        raise TypeError(f"{point.value} is not a gateway.packs.Pack")
    called = [getattr(function, "__name__", "") for function in pack.functions]
    if len(set(called)) < len(called) or not all(map(_FUNCTION.fullmatch, called)):
        raise ValueError("each of its functions needs a name of its own")
    contracts = Path(pack.contracts).read_bytes()
    parts = [(point.dist.version if point.dist else "").encode(), contracts]
    files = [*_code(point), *([Path(pack.openapi)] if pack.openapi else [])]
    parts += [file.read_bytes() for file in files]
    digest = hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts))
    return Loaded(pack, contracts, digest.hexdigest())


def _code(point: EntryPoint) -> list[Path]:
    """An editable installation changes without a new version."""
    module = sys.modules[point.module]
    file = Path(module.__file__ or "")
    files = sorted(file.parent.rglob("*.py")) if module.__package__ else [file]
    return [each for each in files if each.is_file()]
