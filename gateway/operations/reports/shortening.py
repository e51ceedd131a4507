"""An envelope that fits a model's context: its long values are summarised, and marked so."""

import json
from typing import Any

from approvals.types import Json

FIELDS = ("result", "observed", "expected", "before", "edited", "reason")
# Bytes for those fields together. A reply holds them three times: text, structured and `_meta`.
ROOM = 9_000
NOTE = (
    "Long values in these fields are replaced by a summary that starts with [Shortened. "
    "Never write one back. For the whole values, call get_operation without brief."
)
_SUMMARY = 200  # bytes that hold any summary's mark
_BEGINNING = 300  # characters
_DEPTH = 8
_FOR_A_STEP = 1_400  # bytes, which leave each field room for its summary


def shortened(envelope: Json) -> Json:
    """Give it what the caller may see: a mask no longer finds a value that was cut in two."""
    if steps := envelope.get("steps"):
        each = max(ROOM // len(steps), _FOR_A_STEP)
        envelope = {**envelope, "steps": [_within(step, each) for step in steps]}
    return _within(envelope, ROOM)


def _within(envelope: Json, room: int) -> Json:
    long = {name: envelope[name] for name in FIELDS if name in envelope}
    if _size(long) <= room:
        return envelope
    fitted = _fitted(long, room, _DEPTH)
    # A target could imitate a summary's mark, but not this key.
    told = {"fields": [name for name in long if fitted[name] is not long[name]], "note": NOTE}
    return {**envelope, **fitted, "shortened": told}


def _size(value: Any) -> int:
    """With non-ASCII text escaped, which is the most that a client can make of it."""
    return len(json.dumps(value))


def _fitted(value: Any, room: int, depth: int) -> Any:
    """Keeps the shape where it can, so that a short field is still read beside a long one."""
    if _size(value) <= room:
        return value
    if not depth or not isinstance(value, dict | list) or len(value) > room:
        return _summary(value, room)
    members = dict(value) if isinstance(value, dict) else dict(enumerate(value))
    sizes = {key: _size(member) for key, member in members.items()}
    left = room - (_size(value) - sum(sizes.values()))
    if sum(min(size, _SUMMARY) for size in sizes.values()) > left:
        return _summary(value, room)
    for done, key in enumerate(sorted(sizes, key=sizes.__getitem__)):
        members[key] = _fitted(members[key], left // (len(sizes) - done), depth - 1)
        left -= _size(members[key])
    return members if isinstance(value, dict) else list(members.values())


def _summary(value: Any, room: int) -> str:
    if isinstance(value, str):
        text, what = value, f"a text of {len(value):,} characters"
    else:
        text = json.dumps(value, ensure_ascii=False)
        what = f"{len(text):,} characters of JSON"
        if isinstance(value, dict | list):
            what += f", {len(value):,} {'keys' if isinstance(value, dict) else 'items'}"
    mark = f"[Shortened: {what}. get_operation without brief gives it whole. It begins:] "
    beginning = text[:_BEGINNING]
    while beginning and _size(mark + beginning) > room:
        beginning = beginning[: len(beginning) * 3 // 4]
    return mark + beginning
