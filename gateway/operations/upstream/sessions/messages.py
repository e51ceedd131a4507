"""Calls, answers and errors, as they pass between two of our processes."""

import json
from collections.abc import Iterator
from typing import Any

from approvals.types import Json
from gateway.connectors.base import Listing, Result, TargetError, ToolCall


def encode(message: Json) -> bytes:
    """One line."""
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"


def of_call(call: ToolCall) -> Json:
    """`ToolCall(**it)` gives it back, without `on_progress`."""
    return {**vars(call), "headers": dict(call.headers), "on_progress": None}


def of_result(result: Result) -> Json:
    unmasked = result.unmasked and of_result(result.unmasked)
    return {**vars(result), "headers": dict(result.headers), "unmasked": unmasked}


def result(sent: Json) -> Result:
    fields: Json = {**sent, "unmasked": sent["unmasked"] and result(sent["unmasked"])}
    return Result(**fields)


def of_listing(found: Listing) -> Json:
    return {**vars(found), "earlier": found.earlier and of_listing(found.earlier)}


def listing(sent: Json) -> Listing:
    fields: Json = {**sent, "earlier": sent["earlier"] and listing(sent["earlier"])}
    return Listing(**fields)


def of_error(raised: TargetError) -> Json:
    plain = {k: v for k, v in vars(raised).items() if isinstance(v, str | float | int | None)}
    kinds = [_name(kind) for kind in type(raised).__mro__]
    return {"kinds": kinds, "message": str(raised), "attributes": plain}


def error(sent: Json) -> TargetError:
    """Of the nearest class that this process has loaded, which keeps NotSent from Ambiguous."""
    known = {_name(kind): kind for kind in _descendants(TargetError)}
    kind = next(known[name] for name in sent["kinds"] if name in known)
    raised = kind.__new__(kind, sent["message"])
    vars(raised).update(sent["attributes"])
    return raised


def _name(kind: type[Any]) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def _descendants(kind: type[TargetError]) -> Iterator[type[TargetError]]:
    yield kind
    for child in kind.__subclasses__():
        yield from _descendants(child)
