"""One connection to an MCP server, in whichever era of the protocol it speaks."""

import asyncio
import itertools
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from approvals.types import Json

from .. import attestation
from ..base import TOOLS_CALL, Ambiguous, NotSent, Progress, Throttled
from . import wire
from .streamable import HttpTransport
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

    async def open(self, protocol: str, timeout: float) -> None:
        try:
            await self._open(protocol, timeout)
        except Throttled:
            raise
        except NotSent:
            if isinstance(self.transport, HttpTransport) and self.transport.alive:
                await self.transport.refuse_if_legacy()
            raise

    async def _open(self, protocol: str, timeout: float) -> None:
        if protocol == "handshake":
            return await self.initialize(timeout)
        self.transport.version = wire.STATELESS_VERSION
        if protocol == "stateless":
            if not await self.discover(timeout):
                raise NotSent(f"The target does not speak MCP {wire.STATELESS_VERSION}.")
        elif isinstance(self.transport, HttpTransport):
            await self._find_era_over_http(timeout)
        else:
            await self._find_era_over_stdio(timeout)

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
        linger: float = 0,
        attested: Json | None = None,
    ) -> Reply:
        number = next(self._ids)
        meta: Json = _ENVELOPE if self.stateless else {}
        if on_progress:
            meta = meta | {"progressToken": number}
        if attested:
            token = attestation.for_tool_call(attested, params["name"], params["arguments"])
            meta = meta | {attestation.META_KEY: token}
        if meta:
            params = params | {"_meta": meta}
        request = Request(number, method, params, timeout, max_bytes, repeatable, headers or {})
        request.on_progress, request.linger = on_progress, linger
        reply = await self.transport.request(request)
        if reply.retry_after is not None and method != TOOLS_CALL:
            raise Throttled(reply.retry_after)
        return reply

    async def _find_era_over_http(self, timeout: float) -> None:
        # A method that they do not know crashes some older servers for good. They all know
        # `ping`, which the stateless revision removed.
        with suppress(Ambiguous):  # others answer a newer revision with a 500
            pong = await self.request("ping", {}, timeout=timeout)
            if "result" not in pong.message and await self.discover(timeout):
                return
        try:
            await self.initialize(timeout)
        except Throttled:
            raise
        except NotSent:
            self.transport.version = wire.STATELESS_VERSION
            if not self.transport.alive or not await self.discover(timeout):
                raise

    async def _find_era_over_stdio(self, timeout: float) -> None:
        probe = asyncio.create_task(self.discover(timeout))
        try:
            await asyncio.wait([probe], timeout=PROBE_SECONDS)
            if probe.done() and probe.result():
                return
            await self.initialize(timeout)
        except NotSent:
            # A slow starter answers the probe after all, and then refuses the handshake.
            if not await probe:
                raise
            self.transport.version = wire.STATELESS_VERSION
        finally:
            probe.cancel()
            await asyncio.gather(probe, return_exceptions=True)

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
