"""JSON from a file that someone may have edited, with each key once."""

import json
import re
from typing import Any

from .text import Unreadable

_TRAILING_COMMA = re.compile(r",\s*[\]}]")


def load(text: str) -> Any:
    if not text.strip():
        raise Unreadable("it is empty")
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        position, problem = _explain(error)
        raise Unreadable(f"not valid JSON: {problem}", text.count("\n", 0, position) + 1) from None
    except RecursionError:
        raise Unreadable("it is nested too deeply") from None
    except ValueError as error:
        raise Unreadable(str(error)) from None


def _explain(error: json.JSONDecodeError) -> tuple[int, str]:
    """The parser says what it expected. A person needs to know what is in the way."""
    text, position = error.doc, error.pos
    if text.startswith("```", position):
        return position, "remove the code fence"
    if text.startswith(("//", "/*", "#"), position):
        return position, "remove the comment"
    # Python points at the comma from 3.13, and at the bracket before that.
    for comma in (position, len(text[:position].rstrip()) - 1):
        if _TRAILING_COMMA.match(text, comma):
            return comma, "remove the comma after the last item"
    return position, error.msg


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Readers disagree on which of two equal keys counts, so one could go unseen."""
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"the key {key[:80]!a} appears twice in one object")
        members[key] = value
    return members
