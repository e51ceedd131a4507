"""The gate's first step, from async code.

A static token is looked up on the event loop itself: the hop to a thread and back costs more than
the query. Calls that arrive together share a query, which begins after each of them came, so
nothing is cached. On any trouble the usual way takes over.
"""

import asyncio
import json
import sqlite3
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal
from weakref import WeakKeyDictionary

from django.db import connections
from django.utils import timezone

from gateway.identity import credentials
from gateway.identity.callers import Caller
from gateway.identity.models import Token
from gateway.operations.process import database
from gateway.operations.process.batching import Group
from gateway.operations.records import metrics, refusal_sampling
from gateway.policy.refusals import Code

Column = Literal["hash", "id"]


class _Trouble(Exception):
    pass


class _SQLite:
    """In WAL mode a reader waits for no writer, so the loop is not held up."""

    def __init__(self, column: Column) -> None:
        among = f"AND t.{column} IN (SELECT value FROM json_each(?))"  # noqa: S608
        self._query = credentials.LIVE.replace("%s", "?") + among
        self._connection: sqlite3.Connection | None = None

    async def rows(self, keys: list[str]) -> Sequence[Sequence[Any]]:
        now = str(timezone.now().replace(tzinfo=None))
        try:
            if self._connection is None:
                self._connection = sqlite3.connect(connections.settings["default"]["NAME"], 0)
            return self._connection.execute(self._query, (now, json.dumps(keys))).fetchall()
        except sqlite3.Error:
            raise _Trouble from None

    async def close(self) -> None:
        if self._connection:
            self._connection.close()


class _PostgreSQL:
    def __init__(self, column: Column) -> None:
        self._query = credentials.LIVE + f"AND t.{column} = ANY(string_to_array(%s, ','))"
        self._cursor: Any = None

    async def rows(self, keys: list[str]) -> Sequence[Sequence[Any]]:
        import psycopg

        try:
            if self._cursor is None or self._cursor.connection.closed:
                parameters = connections["default"].get_connection_params()
                parameters.update(cursor_factory=None, prepare_threshold=0, context=None)
                opened = await psycopg.AsyncConnection.connect(**parameters, autocommit=True)
                self._cursor = opened.cursor()
                # Planning the joins anew for each list would cost more than running them.
                await self._cursor.execute("SET plan_cache_mode = force_generic_plan")
            await self._cursor.execute(self._query, (timezone.now(), ",".join(keys)))
            rows: Sequence[Sequence[Any]] = await self._cursor.fetchall()
        except psycopg.Error:
            await self.close()
            raise _Trouble from None
        return rows

    async def close(self) -> None:
        if self._cursor:
            await self._cursor.connection.close()


class _Lookups:
    def __init__(self, column: Column) -> None:
        kind = _SQLite if connections["default"].vendor == "sqlite" else _PostgreSQL
        self.reader, self.group, self._by_hash = (
            kind(column),
            Group(self._callers),
            column == "hash",
        )

    async def _callers(self, keys: list[str]) -> dict[str, Caller]:
        found = ((row[0], credentials.from_row(row)) for row in await self.reader.rows(keys))
        return {hashed if self._by_hash else each.token_id: each for hashed, each in found}


_lookups: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[Column, _Lookups]] = WeakKeyDictionary()


async def _find(column: Column, key: str) -> Caller | None:
    lookups = _lookups.setdefault(asyncio.get_running_loop(), {})
    if column not in lookups:
        lookups[column] = _Lookups(column)
    return (await lookups[column].group.join(key)).get(key)


async def caller(bearer: str) -> Caller | None:
    began = time.monotonic()
    found = await _by_bearer(bearer)
    return found and replace(found, read_at=began)


async def _by_bearer(bearer: str) -> Caller | None:
    if bearer.startswith(credentials.STATIC_PREFIX):
        with suppress(_Trouble):
            return await _find("hash", credentials.hashed(bearer))
    return await database.run(credentials.authenticate, bearer)


async def refreshed(earlier: Caller) -> Caller | None:
    """The same caller's authority at this moment."""
    if earlier.token_id:
        with suppress(_Trouble):
            return credentials.limited_to(earlier, await _find("id", earlier.token_id))
    return await database.run(credentials.refreshed, earlier)


async def close() -> None:
    for lookups in _lookups.pop(asyncio.get_running_loop(), {}).values():
        await lookups.reader.close()


async def turn_away(bearer: str) -> None:
    """Record a request with no valid token. One that we once issued counts in its workspace."""
    known = await database.run(_once_issued, bearer) if bearer else None
    workspace, token = known or ("default", None)
    what = "ended_token" if known else "unknown_token" if bearer else "no_token"
    metrics.call(workspace, None, "deny", Code.UNAUTHENTICATED)
    await refusal_sampling.record(workspace, code=Code.UNAUTHENTICATED, what=what, token=token)


def _once_issued(bearer: str) -> tuple[str, str] | None:
    found = Token.objects.filter(hash=credentials.hashed(bearer))
    return found.values_list("workspace", "id").first()
