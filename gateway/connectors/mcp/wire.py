"""JSON-RPC messages, and what the two transports have in common."""

import json
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import orjson

from approvals.types import Json

from ..base import NotSent, Oversized, Progress

STATELESS_VERSION = "2026-07-28"
HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
METHOD_NOT_FOUND = -32601

# For all pages of a target's lists together, whatever `limits.result_bytes` says.
LISTING_BYTES = 16 * 1024 * 1024

log = logging.getLogger(__name__)

# Is told the method of each notification, or MISSED when some may have been lost.
Notified = Callable[[str], None]
MISSED = "(missed)"


@dataclass
class Request:
    id: int
    method: str
    params: Json
    timeout: float
    max_bytes: int
    repeatable: bool = True
    headers: Mapping[str, str] = field(default_factory=dict)
    on_progress: Progress | None = None
    linger: float = 0  # as in ToolCall

    def encode(self) -> bytes:
        try:
            return orjson.dumps(
                {"jsonrpc": "2.0", "id": self.id, "method": self.method, "params": self.params}
            )
        except orjson.JSONEncodeError as error:
            raise NotSent(f"The arguments cannot be written as JSON: {error}") from None

    def oversized(self) -> Oversized:
        return Oversized(f"The reply is larger than {self.max_bytes:,} bytes.")

    async def report(self, params: Json) -> None:
        """Pass on a progress notification, if it is well formed and ours."""
        done, total, message = params.get("progress"), params.get("total"), params.get("message")
        if not self.on_progress or params.get("progressToken") != self.id:
            return
        if isinstance(done, int | float):
            try:
                await self.on_progress(
                    done,
                    total if isinstance(total, int | float) else None,
                    message if isinstance(message, str) else None,
                )
            except Exception:  # a listener that has gone away must not cost us the result
                log.debug("A progress report was dropped.", exc_info=True)


@dataclass(frozen=True)
class Reply:
    message: Json  # with `result` or `error`
    size: int
    turned_away: bool = False  # by HTTP, before any MCP server saw it
    retry_after: float | None = None  # as in Result


class Transport(Protocol):
    version: str | None  # of the protocol, once it is known

    @property
    def alive(self) -> bool: ...

    async def request(self, request: Request) -> Reply: ...

    async def notify(self, method: str, params: Json) -> None: ...

    async def listen(self, request: Request | None) -> None:
        """Begin to hear notifications. The stateless protocol needs a request for that."""

    async def close(self) -> None: ...


def decode(data: bytes | bytearray) -> list[Json]:
    """The messages in a body or a line: none if it is not JSON, several if it is a batch."""
    try:
        parsed = orjson.loads(data)
    except orjson.JSONDecodeError:
        parsed = _decode_leniently(data)
    return [m for m in (parsed if isinstance(parsed, list) else [parsed]) if isinstance(m, dict)]


def _decode_leniently(data: bytes | bytearray) -> Any:
    """JavaScript servers emit half an emoji when they cut a string; Python ones emit NaN."""
    try:
        parsed = json.loads(data.decode("utf-8-sig", "replace"), parse_constant=lambda _: None)
        text = json.dumps(parsed, ensure_ascii=False)
        return orjson.loads(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
    except (ValueError, RecursionError):
        return None


def params_of(message: Json) -> Json:
    params = message.get("params")
    return params if isinstance(params, dict) else {}


def notification(method: str, params: Json) -> bytes:
    return orjson.dumps({"jsonrpc": "2.0", "method": method, "params": params})


def decline(request: Json) -> bytes:
    """Our answer to a target's own request. Sampling, roots and elicitation are not relayed."""
    identifier = request["id"] if isinstance(request["id"], int | str) else None
    answer: Json = {"jsonrpc": "2.0", "id": identifier}
    if request["method"] == "ping":
        return orjson.dumps(answer | {"result": {}})
    message = "Counterseal does not relay requests from a server to its client."
    return orjson.dumps(answer | {"error": {"code": METHOD_NOT_FOUND, "message": message}})
