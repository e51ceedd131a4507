"""An event as one line of JSON, and its hash. docs/audit-formats.md is the specification."""

import hashlib
import json
from datetime import UTC, datetime
from typing import Any

import orjson

from audit.errors import Invalid

VERSION = 1
GENESIS = "0" * 64
MAX_BYTES = 4 * 1024 * 1024  # The bounds in fields.py keep every event well below this.


def encode(event: dict[str, Any]) -> bytes:
    """RFC 8785, quickly: with ASCII names and no fractions, sorted compact JSON is canonical."""
    return orjson.dumps(event, option=orjson.OPT_SORT_KEYS)


def stamp(moment: datetime) -> str:
    """Of one width, so that times can be compared as text."""
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def hash_of(event: dict[str, Any]) -> str:
    """Of an event without its `hash`. It is both the chain's link and the tree's leaf."""
    return _leaf(encode(event))


def parse(line: bytes) -> dict[str, Any]:
    """An event that matches its own hash. Spacing and the order of names do not matter."""
    if len(line) > MAX_BYTES:
        raise Invalid("the line is longer than any event")
    try:
        event: dict[str, Any] = orjson.loads(line)
        content = check(event)
        if line.rstrip().replace(b'"hash":"%b",' % event["hash"].encode(), b"", 1) != content:
            # Not as we wrote it. Readers disagree on which of two equal names counts.
            json.loads(line, object_pairs_hook=without_repeats)
    except (ValueError, orjson.JSONEncodeError):
        raise Invalid("the line is not valid JSON with each name once") from None
    return event


def check(event: Any) -> bytes:
    """Insist that the event matches its hash. Returns the bytes that the hash covers."""
    if not isinstance(event, dict) or type(event.get("seq")) is not int:
        raise Invalid("it is not an event")
    if type(event.get("v")) is not int or event["v"] != VERSION:
        raise Invalid(f"it is not in format {VERSION}, the only one that this version reads")
    claimed = event.pop("hash", None)
    content = encode(event)
    event["hash"] = claimed
    if claimed != _leaf(content):
        raise Invalid("its content does not match its hash")
    return content


def _leaf(content: bytes) -> str:
    return hashlib.sha256(b"\x00" + content).hexdigest()


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) != len(pairs):
        raise ValueError("a name is repeated")
    return found
