"""Canonical JSON (RFC 8785): the bytes that are hashed, wherever a value is."""

import json
from typing import Any

import rfc8785


def dumps(value: Any) -> bytes:
    """Raises ValueError for what has no canonical form, such as NaN or an integer past 2^53."""
    return rfc8785.dumps(value)


def dumps_anything(value: Any) -> bytes:
    """For a target's answers, which may hold just that and must be recorded all the same."""
    try:
        return rfc8785.dumps(value)
    except ValueError:
        return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()
