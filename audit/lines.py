"""An event as one line of JSON, and its hash. docs/audit-formats.md is the specification."""

import hashlib
from typing import Any

import orjson

VERSION = 1
GENESIS = "0" * 64


def encode(event: dict[str, Any]) -> bytes:
    """RFC 8785, quickly: with ASCII names and no fractions, sorted compact JSON is canonical."""
    return orjson.dumps(event, option=orjson.OPT_SORT_KEYS)


def hash_of(event: dict[str, Any]) -> str:
    """Of an event without its `hash`. It is both the chain's link and the tree's leaf."""
    return hashlib.sha256(b"\x00" + encode(event)).hexdigest()
