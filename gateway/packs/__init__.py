"""Contracts for well-known targets: one folder each, with a `contracts.yaml`.

A pack's module may also define:

- `prepare(tool, arguments, context)`, which gives the arguments in their one canonical spelling
  before anything is classified, or raises Unacceptable;
- `FUNCTIONS`, plain functions that its CEL expressions call;
- `FORESEES`, reads that take a plan's `earlier` steps and its `references`, and give the state as
  it will be after those steps;
- `as_foreseen(read_tool, state, earlier)`, which puts what those steps made, once they have run,
  in the words of that prediction. Whatever else has happened must leave a difference.

`gateway/connectors/http/definitions.py` and `additions.py` list more for a pack of an HTTP API.
"""

import importlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from ruamel.yaml import YAML

FOLDER = Path(__file__).parent
# Modules whose FUNCTIONS serve derived contracts, not one pack.
SHARED_FUNCTIONS = ["rest", "updates"]


class Unacceptable(Exception):
    """The arguments are refused. The message reaches the agent."""

    code = "invalid_arguments"


class OffLimits(Unacceptable):
    code = "forbidden"


class CannotRead(Exception):
    """A pack's own read has no answer. The message is shown, so it quotes nothing that was read."""


@dataclass(frozen=True)
class Context:
    command: tuple[str, ...]
    private: tuple[Path, ...]  # Counterseal's own data and keys


@cache
def names() -> list[str]:
    return sorted(path.parent.name.replace("_", "-") for path in FOLDER.glob("*/contracts.yaml"))


@cache
def module(name: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{name.replace('-', '_')}")


@cache
def contracts(name: str) -> dict[str, dict[str, Any]]:
    return dict(_load(FOLDER / name.replace("-", "_") / "contracts.yaml")["tools"])


@cache
def additions(name: str) -> dict[str, dict[str, Any]]:
    """What a released HTTP pack has gained since: `tools`, and their `bodies`."""
    path = FOLDER / name.replace("-", "_") / "additions.yaml"
    return {"tools": {}, "bodies": {}} | (_load(path) if path.exists() else {})


def _load(path: Path) -> dict[str, Any]:
    return dict(YAML(typ="safe", pure=True).load(path))


def prepare(name: str, tool: str, arguments: dict[str, Any], context: Context) -> dict[str, Any]:
    hook = getattr(module(name), "prepare", None)
    return hook(tool, arguments, context) if hook else arguments


def functions() -> dict[str, tuple[Callable[..., Any], int]]:
    return {
        function.__name__: (function, len(inspect.signature(function).parameters))
        for name in [*names(), *SHARED_FUNCTIONS]
        for function in getattr(module(name), "FUNCTIONS", ())
    }
