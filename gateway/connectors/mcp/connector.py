"""An MCP server as a target."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from ..access import Access
from ..base import (
    TOOLS_CALL,
    Endpoint,
    Listing,
    NotSent,
    Progress,
    Result,
    SessionExpired,
    ToolCall,
    new_generation,
)
from ..masking import Masker
from . import results
from .link import Link
from .lists import Lister
from .session import Session
from .streamable import mirrored_headers

T = TypeVar("T")

RELAYED = {
    "resources/read": "resources",
    "prompts/get": "prompts",
    "completion/complete": "completion",
}


class McpConnector:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._access = Access(endpoint)
        self._generation = new_generation()
        self._writer = self._reader = Link(self._access, self._changed, read_only=False)
        if endpoint.settings.read_auth or endpoint.settings.read_env:
            # A session is bound to the identity that opened it, and a process to its environment.
            self._reader = Link(self._access, self._changed, read_only=True)

    @property
    def lost(self) -> bool:
        """Whether it served one session of a stateful target, which has ended."""
        return self._writer.lost

    def also_mask(self, mask: Masker) -> None:
        self._access.mask.add(mask)

    async def connect(self) -> int:
        await self._writer.ready()
        await self._reader.ready()
        return self._generation

    async def listing(self) -> Listing:
        """Read as the writer, since a read-only account may not be shown the tools that write."""
        access, relay = self._access, self._endpoint.settings.relay

        def read(session: Session) -> Awaitable[Listing]:
            return Lister(session, access.mask, access.timeout).read(relay)

        if self._endpoint.settings.read_env:
            # No call can be made without the second process, so a check must find it broken.
            await self._reader.ready()
        try:
            return await self._read(self._writer, read)
        except SessionExpired:
            return await self._read(self._writer, read)

    async def call(self, call: ToolCall) -> Result:
        if (
            call.method != TOOLS_CALL
            and RELAYED.get(call.method) not in self._endpoint.settings.relay
        ):
            raise NotSent(f"{call.method} is not relayed for this target.")
        if call.read_only:
            return await self._read(self._reader, lambda session: self._call(session, call))
        if self._writer.session and not self._writer.session.transport.alive:
            # Its successor's definitions must be checked before it is given a write.
            self._writer.drop()
            raise NotSent("The connection to the target was lost before the call.")
        return await self._call(await self._writer.ready(), call)

    async def close(self) -> None:
        await asyncio.gather(*(link.close() for link in {self._writer, self._reader}))
        await self._access.close()

    def _changed(self) -> None:
        self._generation = new_generation()

    async def _read(self, link: Link, read: Callable[[Session], Awaitable[T]]) -> T:
        session = await link.ready()
        try:
            return await read(session)
        except SessionExpired:
            if link.session is session:
                link.drop()
            raise

    async def _call(self, session: Session, call: ToolCall) -> Result:
        params, headers = call.arguments, dict(call.headers)
        if call.method == TOOLS_CALL:
            params = {"name": call.definition["name"], "arguments": call.arguments}
            if session.stateless and self._endpoint.settings.url:
                headers.update(mirrored_headers(call.definition.get("inputSchema"), call.arguments))
        reply = await session.request(
            call.method,
            params,
            timeout=self._access.timeout,
            max_bytes=self._endpoint.result_bytes,
            repeatable=call.read_only,
            headers=headers,
            on_progress=self._masked(call.on_progress) if call.on_progress else None,
            linger=call.linger,
            attested=call.attested,
        )
        result = results.interpret(reply, self._access.mask)
        if call.method == TOOLS_CALL:
            result.body.setdefault("content", [])
        return result

    def _masked(self, report: Progress) -> Progress:
        async def masked(done: float, total: float | None, message: str | None) -> None:
            await report(done, total, message and self._access.mask.message(message))

        return masked
