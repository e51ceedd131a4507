"""The gate's first step, from async code.

A static token is looked up on the event loop itself: the hop to a thread and back costs more than
the query. It is the same statement, run for every call; on any trouble the usual way takes over.
"""

import asyncio
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Protocol
from weakref import WeakKeyDictionary

from django.db import connections
from django.utils import timezone

from gateway.identity import credentials
from gateway.identity.callers import Caller

from . import database


class _Trouble(Exception):
    pass


class _Reader(Protocol):
    async def row(self, token_hash: str) -> Sequence[Any] | None: ...
    async def close(self) -> None: ...


class _SQLite:
    """In WAL mode a reader waits for no writer, so the loop is not held up."""

    _QUERY = credentials.BY_HASH.replace("%s", "?")

    def __init__(self) -> None:
        self._connection: sqlite3.Connection | None = None

    async def row(self, token_hash: str) -> Sequence[Any] | None:
        now = str(timezone.now().replace(tzinfo=None))
        try:
            if self._connection is None:
                self._connection = sqlite3.connect(connections.settings["default"]["NAME"], 0)
            rows = self._connection.execute(self._QUERY, (now, token_hash)).fetchall()
        except sqlite3.Error:
            raise _Trouble from None
        return rows[0] if rows else None

    async def close(self) -> None:
        if self._connection:
            self._connection.close()


class _PostgreSQL:
    def __init__(self) -> None:
        self._connection: Any = None
        self._connecting = False

    async def row(self, token_hash: str) -> Sequence[Any] | None:
        import psycopg

        try:
            if self._connection is None or self._connection.closed:
                await self._connect()
            values = (timezone.now(), token_hash)
            cursor = await self._connection.execute(credentials.BY_HASH, values, prepare=True)
            row: Sequence[Any] | None = await cursor.fetchone()
        except psycopg.Error:
            await self.close()
            raise _Trouble from None
        return row

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()

    async def _connect(self) -> None:
        import psycopg

        if self._connecting:
            raise _Trouble
        self._connecting = True
        try:
            parameters = connections["default"].get_connection_params()
            parameters.update(cursor_factory=psycopg.AsyncCursor, prepare_threshold=0, context=None)
            self._connection = await psycopg.AsyncConnection.connect(**parameters, autocommit=True)
        finally:
            self._connecting = False


_readers: WeakKeyDictionary[asyncio.AbstractEventLoop, _Reader] = WeakKeyDictionary()


async def caller(bearer: str) -> Caller | None:
    if bearer.startswith(credentials.STATIC_PREFIX):
        loop = asyncio.get_running_loop()
        if (reader := _readers.get(loop)) is None:
            embedded = connections["default"].vendor == "sqlite"
            reader = _readers[loop] = _SQLite() if embedded else _PostgreSQL()
        with suppress(_Trouble):
            return credentials.from_row(await reader.row(credentials.hashed(bearer)))
    return await database.run(credentials.authenticate, bearer)


async def close() -> None:
    if reader := _readers.pop(asyncio.get_running_loop(), None):
        await reader.close()
