"""One connection to an MCP server, in whichever era of the protocol it speaks."""

import asyncio
import itertools
from collections.abc import Mapping
from typing import Any

from ..base import Ambiguous, Json, NotSent, Progress
from . import wire
from .wire import Reply, Request, Transport

# Some older servers ignore a method that they do not know, instead of refusing it.
PROBE_SECONDS = 3.0

_CLIENT = {"name": "counterseal", "version": "1"}
_ENVELOPE = {
    "io.modelcontextprotocol/protocolVersion": wire.STATELESS_VERSION,
    "io.modelcontextprotocol/clientInfo": _CLIENT,
    "io.modelcontextprotocol/clientCapabilities": {},
}


class Session:
    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self.capabilities: Json = {}
        self.instructions = ""
        self._ids = itertools.count(1)

    @property
    def stateless(self) -> bool:
        return self.transport.version == wire.STATELESS_VERSION

    async def open(self, protocol: str, timeout: float, *, pipelined: bool) -> None:
        """`pipelined`: the handshake may begin while the newer probe is still unanswered."""
        if protocol == "handshake":
            return await self.initialize(timeout)
        self.transport.version = wire.STATELESS_VERSION
        probe = asyncio.create_task(self.discover(timeout))
        try:
            impatient = pipelined and protocol == "auto"
            await asyncio.wait([probe], timeout=PROBE_SECONDS if impatient else None)
            if probe.done():
                try:
                    if probe.result():
                        return None
                except Ambiguous:  # some older servers answer an unknown method with a 500
                    if protocol != "auto" or not self.transport.alive:
                        raise
            if protocol != "auto":
                raise NotSent(f"The target does not speak MCP {wire.STATELESS_VERSION}.")
            try:
                await self.initialize(timeout)
            except NotSent:
                # A slow starter answers the probe after all, and then refuses the handshake.
                if not impatient or not await probe:
                    raise
                self.transport.version = wire.STATELESS_VERSION
        finally:
            probe.cancel()
            await asyncio.gather(probe, return_exceptions=True)

    async def discover(self, timeout: float) -> bool:
        reply = await self.request("server/discover", {"_meta": _ENVELOPE}, timeout=timeout)
        result = reply.message.get("result")
        versions = result.get("supportedVersions") if isinstance(result, dict) else None
        if not isinstance(versions, list) or wire.STATELESS_VERSION not in versions:
            return False
        self._introduced(result)
        return True

    async def initialize(self, timeout: float) -> None:
        if self.stateless:
            self.transport.version = None
        offer = {
            "protocolVersion": wire.HANDSHAKE_VERSIONS[-1],
            "capabilities": {},
            "clientInfo": _CLIENT,
        }
        reply = await self.request("initialize", offer, timeout=timeout)
        result = reply.message.get("result")
        if not isinstance(result, dict):
            raise NotSent(f"The target refused the MCP handshake: {error_text(reply)}")
        if (version := result.get("protocolVersion")) not in wire.HANDSHAKE_VERSIONS:
            raise NotSent(f"The target speaks an unknown revision of MCP: {version}")
        self.transport.version = version
        self._introduced(result)
        await self.transport.notify("notifications/initialized", {})

    async def listen(self, kinds: list[str]) -> None:
        """Ask to be told when the list of tools, prompts or resources changes."""
        wanted = {
            f"{kind}ListChanged": True
            for kind in kinds
            if isinstance(offer := self.capabilities.get(kind), dict) and offer.get("listChanged")
        }
        if not self.stateless:
            await self.transport.listen(None)
        elif wanted:
            params = {"notifications": wanted, "_meta": _ENVELOPE}
            await self.transport.listen(
                Request(next(self._ids), "subscriptions/listen", params, 0, 0)
            )

    async def request(
        self,
        method: str,
        params: Json,
        *,
        timeout: float,
        max_bytes: int = wire.LISTING_BYTES,
        repeatable: bool = True,
        headers: Mapping[str, str] | None = None,
        on_progress: Progress | None = None,
    ) -> Reply:
        number = next(self._ids)
        meta: Json = _ENVELOPE if self.stateless else {}
        if on_progress:
            meta = meta | {"progressToken": number}
        if meta:
            params = params | {"_meta": meta}
        return await self.transport.request(
            Request(
                number, method, params, timeout, max_bytes, repeatable, headers or {}, on_progress
            )
        )

    def _introduced(self, result: Any) -> None:
        capabilities, instructions = result.get("capabilities"), result.get("instructions")
        self.capabilities = capabilities if isinstance(capabilities, dict) else {}
        self.instructions = instructions if isinstance(instructions, str) else ""


def error_text(reply: Reply) -> str:
    """Not masked yet."""
    error = reply.message.get("error")
    message = error.get("message") if isinstance(error, dict) else None
    return message if isinstance(message, str) else "its reply is not valid MCP"


def error_code(reply: Reply) -> int | None:
    error = reply.message.get("error")
    code = error.get("code") if isinstance(error, dict) else None
    return code if isinstance(code, int) else None
