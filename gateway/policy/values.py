"""Values that programs read differently, and that are therefore never passed on."""

import re
from typing import Any

from gateway.config import integers

from .refusals import Code, Refusal

_UNSAFE_TEXT = re.compile("[\0\ud800-\udfff]")


def invalid(path: tuple[str | int, ...], problem: str) -> Refusal:
    field = "".join(f"[{p}]" if isinstance(p, int) else f".{ascii(p[:80])[1:-1]}" for p in path)
    return Refusal(Code.INVALID_ARGUMENTS, f"{field[1:][:300] or 'arguments'}: {problem}")


def check(value: Any, depth: int, path: tuple[str | int, ...] = (), *, exact: bool = False) -> None:
    """`exact`: no client can have rounded its integers, so they may have 64 bits."""
    if isinstance(value, str):
        if _UNSAFE_TEXT.search(value):
            raise invalid(path, "holds NUL or half of a surrogate pair")
    elif isinstance(value, int | float):
        if not (abs(value) < 2**53 or (exact and integers.is_long(value))):
            raise invalid(path, "must be a finite number below 2^53; send a larger one as text")
    elif isinstance(value, dict | list):
        if len(path) >= depth:
            raise invalid(path[:3], f"is nested deeper than {depth} levels")
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(key, str):
                check(key, depth, (*path, key))
            check(item, depth, (*path, key), exact=exact)
