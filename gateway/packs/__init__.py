"""Ready contracts for a target, wherever they come from: built in, installed, or a file.

A target's `pack` is the name of a built-in one, or an `Applied`. Every function here takes both.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from types import ModuleType
from typing import Any

from . import built_in, installed
from .built_in import FOLDER, SHARED_FUNCTIONS, functions, names
from .definition import Context, OffLimits, Pack, Unacceptable

__all__ = [
    "FOLDER",
    "SHARED_FUNCTIONS",
    "Context",
    "OffLimits",
    "Pack",
    "Unacceptable",
    "functions",
    "names",
]

logger = logging.getLogger(__name__)


class CannotRead(Exception):
    """A pack's own read has no answer. The message is shown, so it quotes nothing that was read."""


class Failed(Unacceptable):
    """A pack's own code did not check the arguments, so they are not passed on."""

    code = "policy_error"


@dataclass(frozen=True)
class Applied:
    """A file or an installed pack, as it was when the configuration was applied.

    It is stored with that configuration, so every process on every host has the same contracts.
    """

    name: str  # as written
    from_file: bool
    digest: str
    tools: dict[str, dict[str, Any]] = field(compare=False, repr=False)

    def __str__(self) -> str:
        return self.name


Named = str | Applied


def fault(pack: Named | None) -> str:
    """Why this process cannot serve a target that has this pack, if so."""
    if isinstance(pack, str):
        return "" if pack in names() else f"the pack {pack} is not part of this Counterseal"
    if pack is None or pack.from_file:
        return ""
    found = installed.load(pack.name)
    if isinstance(found, installed.Unusable):
        return f"the pack {pack} {found.reason}; the host must mend that, and restart Counterseal"
    if found.digest != pack.digest:
        return (
            f"the pack {pack} is not the version that the configuration was applied with; "
            "the host must run `counterseal config apply`, and restart Counterseal"
        )
    return ""


@cache
def _as_module(name: str) -> ModuleType:
    made, found = ModuleType(name), installed.load(name)
    if isinstance(found, installed.Loaded):
        given = {"prepare": found.pack.prepare, "OPENAPI": found.pack.openapi}
        vars(made).update({key: value for key, value in given.items() if value})
    return made


_NO_CODE = ModuleType("no_code")


def module(name: Named) -> ModuleType:
    """Its code, under the names that `built_in` lists. One that has a `fault` has none."""
    if fault(name):
        return _NO_CODE
    if isinstance(name, str):
        return built_in.module(name)
    return _NO_CODE if name.from_file else _as_module(name.name)


def contracts(name: Named) -> dict[str, dict[str, Any]]:
    if isinstance(name, Applied):
        return name.tools
    tools: dict[str, dict[str, Any]] = built_in.load(name, "contracts.yaml").get("tools", {})
    return tools


def additions(name: Named) -> dict[str, dict[str, Any]]:
    """What a released HTTP pack has gained since: `tools`, and their `bodies`."""
    added = built_in.load(name, "additions.yaml") if isinstance(name, str) else {}
    return {"tools": {}, "bodies": {}} | added


def prepare(name: Named, tool: str, arguments: dict[str, Any], context: Context) -> dict[str, Any]:
    if why := fault(name):
        raise Failed(f"This tool is disabled: {why}")
    if (hook := getattr(module(name), "prepare", None)) is None:
        return arguments
    try:
        prepared = hook(tool, arguments, context)
        if isinstance(prepared, dict):
            return prepared
        raise TypeError("`prepare` must give the arguments")
    except Unacceptable:
        raise
    except (Exception, SystemExit) as error:
        # The message may quote an argument, which no log may hold.
        logger.error("`prepare` of the pack %s raised %s", name, type(error).__name__)
        raise Failed(f"The pack {name} could not check these arguments. Tell an admin.") from error


def namespace(name: str) -> str:
    return name.replace("-", "_")


@cache
def functions_in(space: str) -> dict[str, Callable[..., Any]]:
    """By their names within the namespace. Empty for a pack that cannot be loaded."""
    name = space.replace("_", "-")
    if name in names():
        offered = getattr(built_in.module(name), "NAMESPACED", ())
    else:
        found = installed.load(name)
        offered = found.pack.functions if isinstance(found, installed.Loaded) else ()
    return {function.__name__: function for function in offered}
