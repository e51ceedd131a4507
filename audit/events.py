"""Say what happened."""

import re
from typing import Any

from audit import chain
from audit.chain import Draft
from audit.fields import ALLOWED, SPELLINGS

__all__ = ["Draft", "draft", "record"]

KIND = re.compile(r"(?=.{1,64}\Z)[a-z][a-z0-9_-]*(\.[a-z][a-z0-9_-]*)*")


def draft(workspace: str, kind: str, /, **fields: Any) -> Draft:
    """An event without its place in the chain. Touches no database."""
    if not KIND.fullmatch(kind):
        raise ValueError(f"{kind!r} is not a kind of event: use a label such as 'config.applied'")
    stored: dict[str, Any] = {"workspace": workspace, "kind": str(kind)}
    for given, value in fields.items():
        name = SPELLINGS.get(given, given)
        if name not in ALLOWED:
            raise TypeError(f"An audit event has no field {given!r}; see audit.fields")
        if value is not None:
            try:
                stored[name] = ALLOWED[name](workspace, value)
            except TypeError as error:
                raise TypeError(f"Audit field {given!r}: {error}") from None
    return Draft(stored)


def record(workspace: str, kind: str, /, **fields: Any) -> None:
    """Append one event, in the caller's transaction if there is one."""
    chain.append(workspace, [draft(workspace, kind, **fields)])
