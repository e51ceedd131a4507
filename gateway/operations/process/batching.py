"""One trip to the database for all the calls that arrived during the trip before."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")


class Group(Generic[Item, Answer]):
    """Belongs to one event loop. Nobody is answered from a trip that began before they came."""

    def __init__(self, trip: Callable[[list[Item]], Awaitable[Answer]]) -> None:
        self._trip = trip
        self._waiting: list[tuple[Item, asyncio.Future[Answer]]] = []
        self._task: asyncio.Task[None] | None = None

    def join(self, item: Item) -> asyncio.Future[Answer]:
        """The item goes along even if nobody awaits the future."""
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[Answer] = loop.create_future()
        self._waiting.append((item, answer))
        self._task = self._task or loop.create_task(self._serve())
        return answer

    async def _serve(self) -> None:
        try:
            while self._waiting:
                along, self._waiting = self._waiting, []
                failure = None
                try:
                    found = await self._trip([item for item, _ in along])
                except Exception as error:
                    failure = error
                for answer in (answer for _, answer in along if not answer.cancelled()):
                    answer.set_exception(failure) if failure else answer.set_result(found)
        finally:
            self._task = None
