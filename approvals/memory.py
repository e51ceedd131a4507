"""Giving back the memory that large payloads took.

A row and its payload refer to each other, as do a request and its page, so only the cycle collector
frees them. It counts objects, not bytes: left alone, it lets hundreds of megabytes lie.
"""

import ctypes
import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection

LARGE = 1 << 18
COLLECT_FROM = 1 << 22
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_taken = 0
_thread = threading.local()


def note(size: int) -> None:
    global _taken
    if size >= LARGE:
        _taken += size
        _thread.taken = getattr(_thread, "taken", 0) + size


def much_passed_this_thread() -> bool:
    """Since it last asked."""
    taken, _thread.taken = getattr(_thread, "taken", 0), 0
    return bool(taken >= COLLECT_FROM)


def collect_if_due() -> None:
    global _taken
    if _taken >= COLLECT_FROM:
        _taken = 0
        gc.collect()


def return_large_blocks() -> None:
    """Otherwise glibc raises its threshold, and each thread's arena keeps what was freed in it."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 1 << 20)
        # Fixing one fixes both, and at its default the heap would shrink and grow in every call.
        mallopt(_M_TRIM_THRESHOLD, 2 << 20)


@contextmanager
def bound_by_the_server() -> Iterator[None]:
    """Otherwise psycopg writes each value into the statement, in hex, and copies that thrice."""
    if connection.vendor != "postgresql":
        yield
        return
    from django.db.backends.postgresql.base import ServerBindingCursor

    connection.ensure_connection()
    raw = connection.connection
    usual, raw.cursor_factory = raw.cursor_factory, ServerBindingCursor
    try:
        yield
    finally:
        raw.cursor_factory = usual
