"""A PostgreSQL database as a target. The work is done in threads, each with its own connections."""

import asyncio
import json
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, cast

from approvals.types import Json

from ..access import Access
from ..base import Ambiguous, Endpoint, Listing, NotSent, Result, ToolCall, new_generation
from ..rehearsals import (
    ADDRESS,
    Busy,
    Fate,
    Guard,
    Inspection,
    Prepared,
    ReadBack,
    Rehearsal,
    Rejected,
    TooMuch,
)
from . import addresses, committing, describing, errors, reading, rehearsing
from .database import Database
from .definitions import DESCRIBE, EXECUTE, QUERY, TOOLS
from .effects import Effect
from .session import ServerError

T = TypeVar("T")

# At once, in each process. A rehearsal or a write holds two connections.
READS, REHEARSALS, WRITES = 8, 2, 4
# An agent waits for it, and it holds the locks of the rows that it changes.
LONGEST_REHEARSAL_SECONDS = 15.0
# A result is held as text and as structured content, each with its escapes.
_COPIES_OF_A_RESULT = 4


class PostgresqlConnector:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self._settings = endpoint, endpoint.settings
        self._access = Access(endpoint)
        self._generation = new_generation()
        self._reads, self._rehearsals, self._writes = (
            ThreadPoolExecutor(size, "postgresql") for size in (READS, REHEARSALS, WRITES)
        )

    async def connect(self) -> int:
        return self._generation

    async def listing(self) -> Listing:
        """The tools are fixed. Asking for them shows that each credential works, and for what."""

        def address(database: Database) -> str:
            with database.open():
                return database.dsn.address

        roles = [False, True] if self._settings.read_dsn else [False]
        try:
            at = [await self._work(self._reads, address, as_reader=role) for role in roles]
        except Rejected as error:
            raise NotSent(str(error)) from None
        where = {tool["name"]: at[0 if tool["name"] == EXECUTE else -1] for tool in TOOLS}
        return Listing([{**t, "_meta": {**t["_meta"], ADDRESS: where[t["name"]]}} for t in TOOLS])

    async def call(self, call: ToolCall) -> Result:
        name, room = call.definition["name"], self._endpoint.result_bytes // _COPIES_OF_A_RESULT
        if name not in (DESCRIBE, QUERY):
            raise NotSent(f"{name} runs only under a guard.")

        def read(database: Database) -> Result:
            with database.open() as session:
                if name == DESCRIBE:
                    found = describing.describe(session, call.arguments, call.resources)
                else:
                    found = reading.query(
                        session, call.arguments, call.resources, self._settings, room
                    )
            return self._reply(found)

        try:
            return await self._work(self._reads, read, as_reader=True)
        except Rejected as error:
            return self._refusal(str(error))

    async def inspect(self, call: ToolCall) -> Inspection:
        name = call.definition["name"]

        def inspect(database: Database) -> Inspection:
            if name == EXECUTE:
                return rehearsing.inspect(database, call.arguments)
            with database.open() as session:
                if name == DESCRIBE:
                    return describing.inspect(session, call.arguments)
                return reading.inspect(session, call.arguments, self._settings)

        return await self._work(self._reads, inspect, as_reader=name != EXECUTE)

    async def rehearse(self, call: ToolCall) -> Rehearsal:
        def rehearse(database: Database) -> Rehearsal:
            return rehearsing.rehearse(database, call.arguments, cast(Effect | None, call.undoes))

        return await self._work(self._rehearsals, rehearse, longest=LONGEST_REHEARSAL_SECONDS)

    async def run_guarded(self, call: ToolCall, guard: Guard) -> Result:
        loop, approved = asyncio.get_running_loop(), cast(Effect, guard.effect)

        async def record(prepared: Prepared) -> None:
            await guard.record(prepared)

        def run(database: Database) -> Result:
            return committing.run(
                database,
                call.arguments,
                approved,
                exact=guard.exact,
                reply=self._reply,
                record=lambda it: asyncio.run_coroutine_threadsafe(record(it), loop).result(
                    database.seconds
                ),
            )

        try:
            return await self._work(self._writes, run)
        except Rejected as error:
            return self._refusal(error.plain)
        except TimeoutError:
            raise NotSent(
                "The gateway could not record it in time, so it was rolled back."
            ) from None

    async def fate(self, receipt: Json) -> Fate:
        return await self._ask(lambda database: committing.fate(database, receipt))

    async def read_back(self, effect: Json) -> ReadBack:
        return ReadBack(await self._ask(lambda it: committing.read_back(it, cast(Effect, effect))))

    async def close(self) -> None:
        for threads in (self._reads, self._rehearsals, self._writes):
            threads.shutdown(wait=False)
        await self._access.close()

    async def _ask(self, job: Callable[[Database], T]) -> T:
        try:
            return await self._work(self._writes, job)
        except Rejected as error:
            raise NotSent(error.plain) from None

    async def _work(
        self,
        threads: ThreadPoolExecutor,
        job: Callable[[Database], T],
        *,
        as_reader: bool = False,
        longest: float = float("inf"),
    ) -> T:
        """Raises TargetError or Rejected, with no secret in its message."""
        settings, mask = self._settings, self._access.mask
        secret = (settings.read_dsn if as_reader else None) or settings.dsn
        assert secret
        dsn = addresses.parse(self._access.reveal(secret), secret.secret)
        seconds, asked = min(self._access.timeout, longest), time.monotonic()

        def work() -> T:
            if (now := time.monotonic()) - asked > seconds / 2:
                raise Busy("Too many calls are waiting for this database.")
            room = self._endpoint.result_bytes
            return job(Database(self._endpoint.name, settings, dsn, room, seconds, now + seconds))

        try:
            return await asyncio.get_running_loop().run_in_executor(threads, work)
        except ServerError as error:  # to one of our own queries
            raise Rejected(errors.plain(error)) from None
        except (NotSent, Ambiguous, TooMuch) as error:
            error.args = (mask.message(str(error)),)
            raise

    def _reply(self, found: Json) -> Result:
        text = {"type": "text", "text": json.dumps(found, ensure_ascii=False)}
        return self._access.mask.answer(Result({"content": [text], "structuredContent": found}))

    def _refusal(self, words: str) -> Result:
        text = {"type": "text", "text": self._access.mask.message(words, 6000)}
        return Result({"content": [text], "isError": True}, rejected=True)
