"""The process's one event loop for connectors, as synchronous code sees it."""

import asyncio
import atexit
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from . import pool

T = TypeVar("T")

_lock = threading.Lock()
_adopted: asyncio.AbstractEventLoop | None = None
_own: tuple[asyncio.AbstractEventLoop, threading.Thread] | None = None


def run(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine where the kept connections live, and wait for its result."""
    if asyncio._get_running_loop() is _loop():
        coroutine.close()
        raise RuntimeError("On the connector loop, await the coroutine instead.")
    future = start(coroutine)
    try:
        return future.result()
    finally:
        future.cancel()  # when the wait was interrupted


def start(coroutine: Coroutine[Any, Any, T]) -> Future[T]:
    """The same, without waiting."""
    return asyncio.run_coroutine_threadsafe(coroutine, _loop())


def adopt(loop: asyncio.AbstractEventLoop | None) -> None:
    """Use the web server's loop. Its owner awaits `pool.close_all()` before passing None."""
    global _adopted
    _adopted = loop


def shutdown() -> None:
    """Close every connection and reap every child. A later `run` starts afresh."""
    global _own
    with _lock:
        own, _own = _own, None
    if _adopted and _adopted.is_running() and asyncio._get_running_loop() is not _adopted:
        asyncio.run_coroutine_threadsafe(pool.close_all(), _adopted).result(30)
    if own:
        loop, thread = own
        asyncio.run_coroutine_threadsafe(_drain(), loop).result(30)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


async def _drain() -> None:
    await pool.close_all()
    if others := asyncio.all_tasks() - {asyncio.current_task()}:
        # Closing failed the calls in flight: let their callers hear of it.
        _, stuck = await asyncio.wait(others, timeout=1)
        for task in stuck:
            task.cancel()
        await asyncio.gather(*stuck, return_exceptions=True)


def _loop() -> asyncio.AbstractEventLoop:
    global _own
    if (adopted := _adopted) and not adopted.is_closed():
        return adopted
    with _lock:
        if _own is None:
            loop = asyncio.new_event_loop()
            _own = loop, threading.Thread(target=loop.run_forever, name="connectors", daemon=True)
            _own[1].start()
        return _own[0]


def _forget() -> None:
    """A forked process has its parent's objects, but not the thread that ran them."""
    global _lock, _adopted, _own
    _lock, _adopted, _own = threading.Lock(), None, None


atexit.register(shutdown)
os.register_at_fork(after_in_child=_forget)
