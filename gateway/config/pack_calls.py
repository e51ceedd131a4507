"""Calls of packs' functions in an expression, such as `stripe.minor(args)`.

They are declared from the expression's own text, and looked up when they run. So a stored
configuration compiles whatever is installed, and only a call that is reached can fail.
"""

import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from gateway import packs
from gateway.packs.installed import RESERVED

MAX_ARGUMENTS = 8
_CALL = re.compile(r"(?<![\w.?])([a-z][a-z0-9_]*)\s*\.\s*([A-Za-z_][A-Za-z0-9_]*)\s*\(")

# Each function's whole name, with the numbers of arguments that it may be given.
Declared = frozenset[tuple[str, tuple[int, ...]]]
_ANY_NUMBER = tuple(range(MAX_ARGUMENTS + 1))


@dataclass(frozen=True)
class Offered:
    """The namespaces that a configuration which is being written may use."""

    checked: frozenset[str]
    # Of packs in force that this process cannot load. They must not block other changes.
    unchecked: frozenset[str] = frozenset()


def declared(code: str, offered: Offered | None) -> Declared:
    """`code` is an expression without its strings. `offered` is None for one that was stored."""
    found = set()
    for space, name in _calls(code):
        if offered is None or space in offered.unchecked:
            found.add((f"{space}.{name}", _ANY_NUMBER))
        elif space in offered.checked and (function := packs.functions_in(space).get(name)):
            found.add((f"{space}.{name}", tuple(n for n in _ANY_NUMBER if _takes(function, n))))
    return frozenset(found)


def advice(undeclared: str, offered: Offered | None) -> str:
    """CEL blames the namespace, whatever is wrong with the call."""
    if offered and undeclared in offered.checked and (known := packs.functions_in(undeclared)):
        listed = (f"{name}({', '.join(_parameters(each))})" for name, each in known.items())
        return f"no such call of the pack {undeclared}; it has {', '.join(listed)}"
    return ""


def late_bound(qualified: str) -> Callable[..., Any]:
    space, _, name = qualified.partition(".")

    def call(*arguments: Any) -> Any:
        if (function := packs.functions_in(space).get(name)) is None:
            raise RuntimeError(f"no pack that is loaded has the function {qualified}")
        return function(*arguments)

    return call


def _calls(code: str) -> set[tuple[str, str]]:
    """Not the methods of a variable, ours or one that a macro binds: `all(r, r.matches(…))`."""
    return {
        (space, name)
        for space, name in _CALL.findall(code)
        if space not in RESERVED and not re.search(rf"[(,]\s*{space}\s*,", code)
    }


def _takes(function: Callable[..., Any], count: int) -> bool:
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        return False
    except ValueError:  # written in C, and it does not say
        pass
    return True


def _parameters(function: Callable[..., Any]) -> list[str]:
    with suppress(ValueError):
        return list(inspect.signature(function).parameters)
    return ["…"]
