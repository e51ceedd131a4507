"""Integers that fit 64 bits, and that a double cannot hold: most often ids."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

FIRST_INEXACT = 2**53
_DIGITS = re.compile(r"-?[1-9][0-9]{15,19}")


def is_long(value: Any) -> bool:
    """Signed or unsigned."""
    return type(value) is int and abs(value) >= FIRST_INEXACT and -(2**63) <= value < 2**64


def spells_long(value: Any) -> bool:
    return isinstance(value, str) and bool(_DIGITS.fullmatch(value)) and is_long(int(value))


def scalars(value: Any) -> Iterator[Any]:
    waiting = [value]
    while waiting:
        if isinstance(item := waiting.pop(), dict | list):
            waiting += item.values() if isinstance(item, dict) else item
        else:
            yield item


def as_text(value: Any) -> Any:
    """With each long integer as its digits, which is how a target's answer may hold it."""
    return replaced(value, {each: str(each) for each in scalars(value) if is_long(each)})


def replaced(value: Any, others: Mapping[Any, Any]) -> Any:
    if isinstance(value, dict):
        return {key: replaced(item, others) for key, item in value.items()}
    if isinstance(value, list):
        return [replaced(item, others) for item in value]
    return others.get(value, value) if type(value) in (int, str) else value
