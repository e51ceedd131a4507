"""Canonical JSON (RFC 8785): the bytes that are hashed, wherever a value is."""

from typing import Any

import rfc8785


def dumps(value: Any) -> bytes:
    """Raises ValueError for what has no canonical form, such as NaN or an integer past 2^53."""
    return rfc8785.dumps(value)
