"""JSON values as named rows of text."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

_PLAIN_KEY = re.compile(r"[\w$@:/-]+( [\w$@:/-]+)*")
_LIKE_JSON = re.compile(r'true|false|null|-?\d+(\.\d+)?([eE][-+]?\d+)?|["\[{].*')
# Past this many rows a value is shown as one JSON text, which costs far less to lay out.
MOST_ROWS = 2_000


def text(value: Any) -> str:
    """A string is bare, unless it could be taken for another value or its edges would not show."""
    if isinstance(value, str):
        if "\n" in value or (value and value == value.strip() and not _LIKE_JSON.fullmatch(value)):
            return value
        return json.dumps(value, ensure_ascii=False)
    compact = json.dumps(value, ensure_ascii=False)
    return compact if len(compact) <= 80 else indented(value)


def indented(value: Any) -> str:
    # `dumps` would first hold a string for every token.
    written = io.StringIO()
    json.dump(value, written, ensure_ascii=False, indent=2, sort_keys=True)
    return written.getvalue()


def same(a: Any, b: Any) -> bool:
    """Equal as JSON. To Python, True equals 1."""
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(same(a[key], b[key]) for key in a)
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(same, a, b))
    return isinstance(a, bool) == isinstance(b, bool) and bool(a == b)


def parts(value: Any) -> dict[Any, Any] | None:
    """The members of a value that is worth taking apart."""
    if isinstance(value, dict | list) and len(value) > MOST_ROWS:
        return None
    if isinstance(value, dict) and value:
        return {key: value[key] for key in in_order(value)}
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        return dict(enumerate(value))
    return None


def in_order(keys: Iterable[Any]) -> list[Any]:
    """As a person would look for them: item2 before item10. Expressions give keys in any order."""
    return sorted(keys, key=lambda key: re.sub(r"\d+", lambda n: n[0].zfill(20), str(key)))


def within(path: str, key: str | int) -> str:
    if isinstance(key, int):
        return f"{path}[{key}]"
    # Quoted, so that the key "a.b" cannot pose as b inside a.
    name = key if _PLAIN_KEY.fullmatch(key) else json.dumps(key, ensure_ascii=False)
    return f"{path}.{name}" if path else name


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    members = parts(value)
    if members is None:
        yield path, value
    else:
        for key, member in members.items():
            yield from leaves(member, within(path, key))
