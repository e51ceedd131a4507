"""An event as one line of JSON, and its hash. docs/audit-formats.md is the specification."""

import hashlib
import json
from typing import Any

import orjson

from audit.errors import Invalid

VERSION = 1
GENESIS = "0" * 64
MAX_BYTES = 4 * 1024 * 1024  # The bounds in fields.py keep every event well below this.


def encode(event: dict[str, Any]) -> bytes:
    """RFC 8785, quickly: with ASCII names and no fractions, sorted compact JSON is canonical."""
    return orjson.dumps(event, option=orjson.OPT_SORT_KEYS)


def hash_of(event: dict[str, Any]) -> str:
    """Of an event without its `hash`. It is both the chain's link and the tree's leaf."""
    return hashlib.sha256(b"\x00" + encode(event)).hexdigest()


def parse(line: bytes) -> dict[str, Any]:
    """An event that matches its own hash. Spacing and the order of names do not matter."""
    if len(line) > MAX_BYTES:
        raise Invalid("the line is longer than any event")
    try:
        event = orjson.loads(line)
        if encode(event) != line.rstrip():
            # Readers disagree on which of two equal names counts.
            json.loads(line, object_pairs_hook=without_repeats)
    except (ValueError, orjson.JSONEncodeError):
        raise Invalid("the line is not valid JSON with each name once") from None
    check(event)
    return dict(event)


def check(event: Any) -> None:
    if not isinstance(event, dict) or type(event.get("seq")) is not int:
        raise Invalid("it is not an event")
    if type(event.get("v")) is not int or event["v"] != VERSION:
        raise Invalid(f"it is not in format {VERSION}, the only one that this version reads")
    content = event.copy()
    if content.pop("hash", None) != hash_of(content):
        raise Invalid("its content does not match its hash")


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) != len(pairs):
        raise ValueError("a name is repeated")
    return found
