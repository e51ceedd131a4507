"""Canonical JSON (RFC 8785): the bytes that are hashed, wherever a value is."""

import json
from typing import Any

import rfc8785


def dumps(value: Any) -> bytes:
    """Raises ValueError for what JSON cannot hold, such as NaN.

    RFC 8785 has no form for an integer past 2^53. A value with one is written with all its digits.
    """
    try:
        return rfc8785.dumps(value)
    except rfc8785.IntegerDomainError:
        return _sorted(value, allow_nan=False)


def dumps_anything(value: Any) -> bytes:
    """For a target's answers, which may hold anything and must be recorded all the same."""
    try:
        return rfc8785.dumps(value)
    except ValueError:
        return _sorted(value, allow_nan=True)


def _sorted(value: Any, *, allow_nan: bool) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=allow_nan).encode()
