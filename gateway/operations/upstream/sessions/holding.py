"""The sessions that this process holds: claiming them, renewing their leases, ending them."""

import asyncio
import contextvars
import logging
from contextlib import suppress

from django.conf import settings

from approvals import states
from gateway.catalog import rulebook
from gateway.connectors import pool
from gateway.connectors.base import NotSent
from gateway.operations.checks import lost_sessions
from gateway.operations.checks.lost_sessions import End
from gateway.operations.models import TargetSession
from gateway.operations.process import database

from . import rows
from .handing import Client
from .held import Held
from .listening import Listener

logger = logging.getLogger(__name__)

ROUND_SECONDS = 2.0
# At shutdown, for a write that another process is sending through this one, and its read-back.
FINISH_SECONDS = 15.0


class Holder:
    def __init__(self) -> None:
        self.client = Client()
        self._held: dict[str, Held] = {}
        self._listener: Listener | None = None
        self._claiming = asyncio.Lock()
        self._rounds: asyncio.Task[None] | None = None
        self._closing: set[asyncio.Task[None]] = set()
        self._stopping = False

    def find(self, session: str) -> Held | None:
        """Not while its claim is undecided: another process may win it."""
        held = self._held.get(session)
        return held if held and held.claimed else None

    async def claim(self, row: TargetSession) -> None:
        """Hold it, unless another process is quicker. The row then says who does."""
        await asyncio.shield(self._claim(row))

    async def _claim(self, row: TargetSession) -> None:
        async with self._claiming:
            if self._stopping:
                raise NotSent("The gateway is stopping. Try again.")
            if row.pk in self._held:
                return
            address = (await self._listening()).address
            book = await database.run(rulebook.current, row.workspace)
            if why := lost_sessions.outdated(row, book):
                await database.run(rows.end, row, why)
                return
            # Before the claim, since another process may call as soon as that is committed.
            held = self._held[row.pk] = Held(row, book.targets[row.target].endpoint)
            try:
                held.claimed = await database.run(rows.claim, row, address.sealed_for(row))
            finally:
                if not held.claimed:
                    self._release(held, "")

    async def _listening(self) -> Listener:
        if self._listener is None:
            listener = Listener(self._held.get)
            try:
                await listener.start()
            except OSError as error:
                raise NotSent(f"COUNTERSEAL_SESSION_HOST cannot be listened on: {error}") from None
            self._listener = listener
            # Outside the context of the request that happened to come first.
            self._rounds = asyncio.create_task(self._go_round(), context=contextvars.Context())
        return self._listener

    async def _go_round(self) -> None:
        while True:
            await asyncio.sleep(min(ROUND_SECONDS, settings.LEASE_SECONDS / 4))
            async with self._claiming:
                every = list(self._held.values())
            try:
                for held, why in await database.run(_review, every) if every else ():
                    self._release(held, why)
            except Exception as error:  # Nothing else would end these children.
                logger.warning("The sessions could not be checked (%s)", type(error).__name__)

    def _release(self, held: Held, why: str) -> None:
        held.ended = held.ended or why
        self._held.pop(held.row.pk, None)
        self._closing.add(task := asyncio.create_task(_close_when_free(held)))
        task.add_done_callback(self._closing.discard)

    async def close(self) -> None:
        async with self._claiming:
            self._stopping = True
        every = list(self._held.values())
        # RuntimeError: the interpreter is exiting, and starts no thread. Callers then find us gone.
        with suppress(*database.UNAVAILABLE, RuntimeError):
            with suppress(TimeoutError):
                async with asyncio.timeout(FINISH_SECONDS):
                    while await database.run(_any_at_work, every):  # noqa: ASYNC110
                        await asyncio.sleep(0.1)
            for held in every:
                held.ended = await database.run(rows.end, held.row, End.SHUTDOWN)
        if self._rounds:
            self._rounds.cancel()
        for task in self._closing:
            task.cancel()
        closing = [*self._closing, *(held.close() for held in every)]
        await asyncio.gather(*closing, return_exceptions=True)
        if self._listener:
            await self._listener.stop()
        await self.client.close()


def _review(every: list[Held]) -> list[tuple[Held, str]]:
    """Those that have ended, and why."""
    ids, ended = [held.row.pk for held in every], []
    rows.renew(ids)
    now = TargetSession.objects.in_bulk(ids)
    for held in every:
        row = now.get(held.row.pk)
        if row is None or row.ended:
            ended.append((held, row.ended if row else ""))
        elif why := End.BY_TARGET if held.lost else rows.reason_to_end(row, held.idle_for):
            ended.append((held, rows.end(row, why)))
        elif rows.is_awaited(row):
            held.touch()  # The agent gets its full time after a long wait for a person.
    return ended


def _any_at_work(every: list[Held]) -> bool:
    return any(held.busy or rows.operations(held.row, states.WORKING).exists() for held in every)


async def _close_when_free(held: Held) -> None:
    """A write that has left is not cut off. Each call ends within its timeout."""
    try:
        while held.busy:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
    finally:
        await held.close()


_holders: dict[asyncio.AbstractEventLoop, Holder] = {}


def holder() -> Holder:
    """The running loop's. It is closed with that loop's connectors."""
    loop = asyncio.get_running_loop()
    if loop not in _holders:
        _holders[loop] = Holder()
        pool.on_close(_close)
    return _holders[loop]


async def _close() -> None:
    loop = asyncio.get_running_loop()
    try:
        await _holders[loop].close()
    finally:
        del _holders[loop]
