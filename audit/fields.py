"""The allow-list: everything an event may hold, and how each value is made safe to keep."""

from collections.abc import Callable, Iterable
from typing import Any
from uuid import UUID

from audit import digests

MAX_TEXT = 200
MAX_NAMES = 200
MAX_RESOURCES = 10_000

Store = Callable[[str, Any], Any]


def _text(workspace: str, value: Any) -> str:
    # str() of anything else could spill a whole object, such as a user with their address.
    if not isinstance(value, str | int | UUID):
        raise TypeError(f"expected text or an id, not {type(value).__name__}")
    text = str(value)[:MAX_TEXT]
    return text if text.isascii() else text.encode(errors="replace").decode()


def _items(values: Any) -> Iterable[Any]:
    if isinstance(values, str | bytes | dict):
        raise TypeError(f"expected a list, not {type(values).__name__}")
    return sorted(values) if isinstance(values, set | frozenset) else iter(values)


def _names(workspace: str, values: Any) -> list[str]:
    return [_text(workspace, value) for value in _items(values)][:MAX_NAMES]


def _number(workspace: str, value: Any) -> int:
    if type(value) is not int or abs(value) >= 2**53:
        raise TypeError("expected a whole number below 2^53")
    return value


def _resources(workspace: str, values: Any) -> list[str]:
    distinct = list(dict.fromkeys(_items(values)))[:MAX_RESOURCES]
    return [digests.keyed(workspace, "resource", value) for value in distinct]


def _digest(purpose: str) -> Store:
    return lambda workspace, value: digests.keyed(workspace, purpose, value)


ALLOWED: dict[str, Store] = {
    "request_id": _text,
    "operation": _text,
    "related": _text,
    "plan": _text,
    "actor": _text,
    "operator": _text,
    "on_behalf_of": _text,
    "subject": _text,
    "agent": _text,
    "token": _text,
    "authentication": _names,
    "target": _text,
    "tool": _text,
    "class": _text,
    "resources": _resources,
    "attempted": _digest("attempted"),
    "decision": _text,
    "code": _text,
    "rules": _names,
    "previous": _text,
    "status": _text,
    "digest": _text,
    "approvers": _names,
    "standing": _text,
    "outcome": _text,
    "verdict": _text,
    "observed": _digest("observed"),
    "policy_version": _number,
    "revision": _number,
    "definition_hash": _text,
    "contract_hash": _text,
    "content_hash": _text,
    "what": _text,
    "name": _text,
    "count": _number,
    "roles": _names,
    "groups": _names,
    "classes": _names,
}

# Each names one person by id. `approvers` lists more.
PERSONS = ("actor", "operator", "on_behalf_of", "subject")

# `class` is Python's word, and `hash` is the event's own.
SPELLINGS = {"class_": "class", "hash": "content_hash"}
