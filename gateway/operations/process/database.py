"""The database from async code: a few threads with kept connections, one whole job each."""

import asyncio
import contextvars
import select
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import ParamSpec, TypeVar

from django.db import InterfaceError, OperationalError, connection

from approvals import memory

from . import outages

P = ParamSpec("P")
T = TypeVar("T")

UNAVAILABLE = (OperationalError, InterfaceError)
THREADS = 8
TRUSTED_FOR_SECONDS = 1.0

_threads = ThreadPoolExecutor(THREADS, thread_name_prefix="database")
_last_used = threading.local()


@contextmanager
def kept_connection() -> Iterator[None]:
    """Keep this thread's connection between jobs, and replace it once it is dead."""
    idle = time.monotonic() - getattr(_last_used, "at", 0)
    in_doubt = connection.connection and (idle > TRUSTED_FOR_SECONDS or _spoken_to())
    if in_doubt and not connection.is_usable():
        connection.close()
    try:
        yield
    except UNAVAILABLE as error:
        connection.close()
        outages.remember(error)
        raise
    finally:
        _last_used.at = time.monotonic()
        # A connection's buffers grow to its largest row, and never shrink.
        if memory.much_passed_this_thread() and not connection.in_atomic_block:
            connection.close()


def _spoken_to() -> bool:
    """An idle connection has something to read only if the server has hung up."""
    if connection.vendor != "postgresql":
        return False
    if connection.connection.closed:
        return True
    watch = select.poll()
    watch.register(connection.connection.fileno(), select.POLLIN)
    return bool(watch.poll(0))


async def run(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    def job() -> T:
        with kept_connection():
            return function(*args, **kwargs)

    context = contextvars.copy_context()
    return await asyncio.get_running_loop().run_in_executor(_threads, context.run, job)
