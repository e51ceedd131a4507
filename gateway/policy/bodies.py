"""Limits on a request's body, applied before anything parses it."""

import asyncio
import re
from collections.abc import Awaitable, Callable, MutableMapping
from itertools import accumulate
from typing import Any

from .refusals import Code, Refusal

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]

# Up to here the parsers cope, and the gate can name the argument that is too deep.
PARSEABLE_DEPTH = 150
ARRIVAL_SECONDS = 60
_ESCAPE = re.compile(rb"\\.", re.DOTALL)
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))


class Excessive(Refusal):
    def __init__(self, status: int, code: Code, reason: str) -> None:
        super().__init__(code, reason)
        self.status = status


async def read(receive: Receive, declared: bytes | None, limit: int) -> bytes:
    try:
        async with asyncio.timeout(ARRIVAL_SECONDS):
            return await _read(receive, declared, limit)
    except TimeoutError:
        reason = f"A request must arrive within {ARRIVAL_SECONDS} seconds."
        raise Excessive(408, Code.LIMIT_EXCEEDED, reason) from None


async def _read(receive: Receive, declared: bytes | None, limit: int) -> bytes:
    size = int(declared) if declared and declared.isdigit() else 0
    body = bytearray()
    while max(size, len(body)) <= limit:
        message = await receive()
        if message["type"] == "http.disconnect":  # Half a form would still parse.
            raise Excessive(400, Code.INVALID_ARGUMENTS, "The request ended before its body did.")
        body += message.get("body", b"")
        if not message.get("more_body") and len(body) <= limit:
            return bytes(body)
    raise Excessive(413, Code.LIMIT_EXCEEDED, f"A request may be at most {limit:,} bytes.")


def replay(body: bytes, receive: Receive) -> Receive:
    """Give a body that was read to the next reader."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def receiver() -> Message:
        return unread.pop() if unread else await receive()

    return receiver


def check_nesting(body: bytes, limit: int) -> None:
    if body.count(b"[") + body.count(b"{") <= PARSEABLE_DEPTH:
        return
    structure = _ESCAPE.sub(b"", body).translate(None, _NOT_STRUCTURE)
    brackets = b"".join(structure.split(b'"')[::2])
    # `[` and `{` have bit 1 set; `]` and `}` have not.
    if any(depth > PARSEABLE_DEPTH for depth in accumulate((b & 2) - 1 for b in brackets)):
        raise Excessive(
            400, Code.INVALID_ARGUMENTS, f"The request is nested deeper than {limit} levels."
        )
