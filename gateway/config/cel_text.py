"""Writing expressions that hold names which a target chose."""

import json
from typing import Any

_RESERVED = ("in", "true", "false", "null")


def literal(value: Any) -> str:
    """JSON is CEL too, and keeps a name from being read as code."""
    return json.dumps(value, ensure_ascii=False)


def member(parent: str, name: str) -> str:
    plain = name.isascii() and name.isidentifier() and name not in _RESERVED
    return f"{parent}.{name}" if plain else f"{parent}[{literal(name)}]"


def optional_member(parent: str, name: str) -> str:
    """An optional, which is empty where the field is missing."""
    access = member("", name)
    return f"{parent}{access[0]}?{access[1:]}"


def embed(source: str) -> str:
    return f"${{{{ {source} }}}}"
