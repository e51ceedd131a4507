"""One session, in the process that holds it."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from datetime import timedelta

from gateway.catalog import rulebook
from gateway.connectors import masking
from gateway.connectors.base import (
    Endpoint,
    Listing,
    NotSent,
    Requester,
    Result,
    SessionLost,
    ToolCall,
)
from gateway.connectors.mcp.connector import McpConnector
from gateway.operations.checks import lost_sessions
from gateway.operations.checks.lost_sessions import End
from gateway.operations.models import TargetSession
from gateway.operations.process import database

from . import rows


class Held:
    def __init__(self, row: TargetSession, endpoint: Endpoint) -> None:
        self.row = row
        self.claimed = False
        self.ended = ""
        self._connector = McpConnector(
            replace(endpoint, requester=Requester(row.operator, row.agent, row.pk, row.account))
        )
        self._used_at = time.monotonic()
        self._calls = 0
        self._closing: asyncio.Future[None] | None = None

    @property
    def busy(self) -> bool:
        return self._calls > 0

    @property
    def lost(self) -> bool:
        return self._connector.lost

    @property
    def idle_for(self) -> timedelta:
        return timedelta(seconds=0 if self.busy else time.monotonic() - self._used_at)

    def touch(self) -> None:
        self._used_at = time.monotonic()

    async def ping(self) -> None:
        async with self._in_use():
            pass

    async def connect(self) -> int:
        async with self._in_use():
            return await self._connector.connect()

    async def listing(self) -> Listing:
        await self._catch_up()
        async with self._in_use():
            return await self._connector.listing()

    async def call(self, call: ToolCall) -> Result:
        await self._catch_up()
        async with self._in_use():
            return await self._connector.call(call)

    async def close(self) -> None:
        self._closing = self._closing or asyncio.ensure_future(self._connector.close())
        await asyncio.shield(self._closing)

    async def _catch_up(self) -> None:
        """Another process may have given the session up, or an admin have stored a secret."""
        try:
            endpoint = await database.run(self._endpoint_now)
        except database.UNAVAILABLE:
            raise NotSent("The process that holds the session has no database.") from None
        self._connector.also_mask(masking.of(endpoint))

    def _endpoint_now(self) -> Endpoint:
        book = rulebook.current(self.row.workspace)
        if lost := lost_sessions.loss(self.row.pk, book):
            raise SessionLost(lost)
        return book.targets[self.row.target].endpoint

    @asynccontextmanager
    async def _in_use(self) -> AsyncIterator[None]:
        await self._note_a_loss()
        if self.ended or self._closing:
            raise SessionLost(lost_sessions.in_words(self.ended))
        self._calls += 1
        try:
            yield
        finally:
            self._calls -= 1
            self.touch()
            await self._note_a_loss()

    async def _note_a_loss(self) -> None:
        if self.lost and not self.ended:
            with suppress(*database.UNAVAILABLE):  # The holder's next round records it.
                await database.run(rows.end, self.row, End.BY_TARGET)
            self.ended = End.BY_TARGET
