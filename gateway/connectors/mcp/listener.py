"""Keeps open the HTTP stream on which a server announces that its lists have changed."""

import asyncio
import functools
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

# Uvicorn does not stop while a subscription is open, so a target could never be restarted
# under us. Each stream is replaced this often while the target is in use, and dropped if its
# successor cannot connect. Docker kills a process 10 s after asking it to stop.
RENEW_SECONDS = 8.0
# Some servers send no header until their first event.
OPEN_SECONDS = 0.5

# Reads one stream, calling its argument once that is open. False: the server offers none.
Hear = Callable[[Callable[[], None]], Coroutine[Any, Any, bool]]


class Listener:
    def __init__(
        self, hear: Hear, *, missed: Callable[[], None], renew: Callable[[], bool] | None
    ) -> None:
        """`missed` is called around each gap. Without `renew`, a stream is kept until it ends."""
        self._hear = hear
        self._missed = missed
        self._renew = renew
        self._resting = False
        self._started = asyncio.Event()
        self._streams: list[asyncio.Task[bool]] = []
        self._task = asyncio.create_task(self._run())

    @property
    def resting(self) -> bool:
        """It stopped because `renew` said so."""
        return self._resting

    async def started(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._started.wait(), OPEN_SECONDS)

    async def stop(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])
        await self._close_streams(keep=0)

    async def _run(self) -> None:
        pause, hearing = 1.0, False
        while self._renew is None or self._renew():
            opened: asyncio.Future[None] = asyncio.get_running_loop().create_future()
            stream = asyncio.create_task(self._hear(functools.partial(opened.set_result, None)))
            self._streams.append(stream)
            patience = RENEW_SECONDS if self._renew else None
            either: list[asyncio.Future[Any]] = [opened, stream]
            await asyncio.wait(either, timeout=patience, return_when=asyncio.FIRST_COMPLETED)
            if opened.done() and not hearing and self._started.is_set():
                self._missed()
            hearing = hearing or opened.done()
            self._started.set()
            await self._close_streams(keep=1)
            await asyncio.wait([stream], timeout=patience)
            if not stream.done():
                pause = 1.0
                continue
            if hearing:
                hearing = False
                self._missed()
            if not stream.result():
                break
            await asyncio.sleep(pause)
            pause = min(pause * 2, 30)
        else:
            self._resting = True
            self._missed()
        await self._close_streams(keep=0)

    async def _close_streams(self, *, keep: int) -> None:
        while len(self._streams) > keep:
            self._streams[0].cancel()
            await asyncio.wait([self._streams[0]])
            del self._streams[0]
