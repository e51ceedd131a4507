"""A file's content as a state holds it: its text, or a small object that identifies it."""

import base64
import hashlib
from contextlib import suppress

from approvals.types import Json

LONGEST_TEXT = 256 * 1024
SHA1_DIGITS = 40


def shown(data: bytes, digits: int) -> str | Json:
    if len(data) > LONGEST_TEXT:
        return large(len(data), sha(data, digits))
    # Expressions cannot hold a NUL.
    if b"\0" not in data:
        with suppress(UnicodeDecodeError):
            return data.decode()
    return {"type": "binary file", "bytes": len(data), "blob": sha(data, digits)}


def large(size: int, blob: str) -> Json:
    return {"type": "large file", "bytes": size, "blob": blob}


def sha(data: bytes, digits: int) -> str:
    """Git's name for this content. The length of its other hashes tells a repository's kind."""
    algorithm = "sha1" if digits == SHA1_DIGITS else "sha256"
    return hashlib.new(algorithm, b"blob %d\0" % len(data) + data).hexdigest()


def encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()
