"""What the HTTP layer and the MCP handlers know of one request."""

import time
from dataclasses import dataclass, field
from typing import Any

from mcp.server.context import ServerRequestContext

from gateway.identity.callers import Caller
from gateway.operations.process import request_id, waiting
from gateway.operations.process.outages import Outage

KEY = "counterseal.exchange"


@dataclass
class Exchange:
    caller: Caller
    request_id: str
    began: float = field(default_factory=time.monotonic)
    # Set by a handler, to have the whole request answered with HTTP 403.
    missing_scope: frozenset[str] = frozenset()
    # The same for HTTP 503, with the id of the JSON-RPC request that met it.
    outage: tuple[Outage, str | int | None] | None = None
    # The header `Counterseal-Held: result`.
    held_as_result: bool = False

    @property
    def seconds_left(self) -> float:
        return waiting.LONGEST_SECONDS - (time.monotonic() - self.began)


def of(context: ServerRequestContext[Any, Any]) -> Exchange:
    assert context.request
    exchange: Exchange = context.request.scope[KEY]
    # For older clients the SDK runs handlers in a task of its own.
    request_id.begin(exchange.request_id)
    return exchange
