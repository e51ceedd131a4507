"""A connector to one session, whichever process holds it. It keeps no state of the session's."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from approvals.types import Json
from gateway.catalog import rulebook
from gateway.connectors.base import Listing, NotSent, Result, SessionLost, ToolCall
from gateway.operations.checks import lost_sessions
from gateway.operations.checks.lost_sessions import End
from gateway.operations.models import TargetSession
from gateway.operations.process import database

from . import addresses, holding, messages, rows
from .addresses import Address
from .handing import Unreachable
from .held import Held


class SessionConnector:
    def __init__(self, session: str) -> None:
        self._session = session
        self._elsewhere: _Elsewhere | None = None

    async def ping(self) -> None:
        """Raises SessionLost if it has ended. The target is not called."""
        async with self._reached() as session:
            await session.ping()

    async def connect(self) -> int:
        async with self._reached() as session:
            return await session.connect()

    async def listing(self) -> Listing:
        async with self._reached() as session:
            return await session.listing()

    async def call(self, call: ToolCall) -> Result:
        async with self._reached() as session:
            return await session.call(call)

    async def close(self) -> None:
        """The session outlives it."""

    @asynccontextmanager
    async def _reached(self) -> AsyncIterator["Held | _Elsewhere"]:
        try:
            yield holding.holder().find(self._session) or await self._locate()
        except Unreachable as error:
            # A lease also runs out while the database is down, so that alone ends nothing.
            row = await self._row()
            if not (error.gone or rows.is_overdue(row)):
                raise
            raise await _given_up(row) from None
        except SessionLost:
            # The row may know why. If it has not ended, its holder no longer has the session.
            raise await _given_up(await self._row()) from None

    async def _locate(self) -> "Held | _Elsewhere":
        """A session never moves, so where it is found once, it is for good."""
        if self._elsewhere is None:
            row, holder = await self._row(), holding.holder()
            if row.holder is None:
                with _nothing_sent():
                    await holder.claim(row)
                row = await self._row()
            if held := holder.find(row.pk):
                return held
            with _nothing_sent():
                self._elsewhere = _Elsewhere(row.pk, addresses.of_holder(row))
        return self._elsewhere

    async def _row(self) -> TargetSession:
        with _nothing_sent():
            row = await database.run(rows.find, self._session)
        if row is None or row.ended:
            raise SessionLost(lost_sessions.in_words(row.ended if row else ""))
        return row


@contextmanager
def _nothing_sent() -> Iterator[None]:
    """Never around the call itself, which may fail in these ways after it has left."""
    try:
        yield
    except database.UNAVAILABLE:
        raise NotSent("The session cannot be looked up: there is no database.") from None
    except ImproperlyConfigured as error:
        raise NotSent(str(error)) from None


async def _given_up(row: TargetSession) -> SessionLost:
    with _nothing_sent():
        return SessionLost(lost_sessions.in_words(await database.run(_end, row)))


def _end(row: TargetSession) -> str:
    why = lost_sessions.outdated(row, rulebook.current(row.workspace))
    return rows.end(row, why or End.HOLDER_GONE)


class _Elsewhere:
    def __init__(self, session: str, address: Address) -> None:
        self._session, self._address = session, address

    async def ping(self) -> None:
        await self._ask("ping")

    async def connect(self) -> int:
        return int(await self._ask("connect"))

    async def listing(self) -> Listing:
        return messages.listing(await self._ask("listing"))

    async def call(self, call: ToolCall) -> Result:
        return messages.result(await self._ask("call", call))

    async def _ask(self, do: str, call: ToolCall | None = None) -> Any:
        asked: Json = {"session": self._session, "do": do}
        if call:
            asked["call"] = messages.of_call(call)
        return await holding.holder().client.ask(
            self._address,
            asked,
            call.on_progress if call else None,
            repeatable=call is None or call.read_only,
        )
