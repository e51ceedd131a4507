"""The packs that come with Counterseal: one folder each, with a `contracts.yaml`.

A pack's module may also define:

- `prepare(tool, arguments, context)`, which gives the arguments in their one canonical spelling
  before anything is classified, or raises Unacceptable;
- `NAMESPACED`, plain functions that CEL expressions call under the pack's name, and in the
  older packs `FUNCTIONS`, which are called by their bare names;
- `FORESEES`, reads that take a plan's `earlier` steps and its `references`, and give the state as
  it will be after those steps;
- `as_foreseen(read_tool, state, earlier)`, which puts what those steps made, once they have run,
  in the words of that prediction. Whatever else has happened must leave a difference.

`gateway/connectors/http/definitions.py` and `additions.py` list more for a pack of an HTTP API.
"""

import importlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from ruamel.yaml import YAML

FOLDER = Path(__file__).parent
# Modules whose FUNCTIONS serve derived contracts, not one pack.
SHARED_FUNCTIONS = ["rest", "updates"]


@cache
def names() -> list[str]:
    return sorted(path.parent.name.replace("_", "-") for path in FOLDER.glob("*/contracts.yaml"))


@cache
def module(name: str) -> ModuleType:
    return importlib.import_module(f"{__package__}.{name.replace('-', '_')}")


@cache
def load(name: str, filename: str) -> dict[str, Any]:
    """Empty if the pack has no such file."""
    path = FOLDER / name.replace("-", "_") / filename
    return dict(YAML(typ="safe", pure=True).load(path)) if path.exists() else {}


def functions() -> dict[str, tuple[Callable[..., Any], int]]:
    """Those without a namespace, each with its number of arguments."""
    return {
        function.__name__: (function, len(inspect.signature(function).parameters))
        for name in [*names(), *SHARED_FUNCTIONS]
        for function in getattr(module(name), "FUNCTIONS", ())
    }
