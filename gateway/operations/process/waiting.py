"""Waiting for operations to end. One poll serves every waiter in the process."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from weakref import WeakKeyDictionary

from django.db import connection

from approvals.states import Status

from . import database

# Below the minute after which clients give up on a call.
LONGEST_SECONDS = 25
# The statuses in which the caller has nothing to do and nothing to learn.
UNDER_WAY = frozenset({Status.PENDING, Status.QUEUED, Status.EXECUTING, Status.VERIFYING})
_CHUNK = 900
_STATUSES = "SELECT id, status FROM approvals_operation WHERE id IN ({})"


class _Watch:
    def __init__(self) -> None:
        self.waiters: defaultdict[str, set[asyncio.Event]] = defaultdict(set)
        self.poller: asyncio.Task[None] | None = None

    async def poll(self) -> None:
        while self.waiters:
            # A crowd is polled less often, so that it costs other calls next to nothing.
            await asyncio.sleep(min(0.5, 0.03 + 0.001 * len(self.waiters)))
            with suppress(*database.UNAVAILABLE):
                for operation_id in await database.run(_arrived, list(self.waiters)):
                    for event in self.waiters.get(operation_id, ()):
                        event.set()
        self.poller = None


_watches: WeakKeyDictionary[asyncio.AbstractEventLoop, _Watch] = WeakKeyDictionary()


async def until_news(operation_id: str, seconds: float) -> None:
    """Until it ends, is unknown or needs its requester, or the time is up."""
    loop, event = asyncio.get_running_loop(), asyncio.Event()
    watch = _watches.setdefault(loop, _Watch())
    watch.waiters[operation_id].add(event)
    watch.poller = watch.poller or loop.create_task(watch.poll())
    try:
        with suppress(TimeoutError):
            await asyncio.wait_for(event.wait(), min(seconds, LONGEST_SECONDS))
    finally:
        watch.waiters[operation_id].discard(event)
        if not watch.waiters[operation_id]:
            del watch.waiters[operation_id]


def release_all() -> None:
    """At shutdown: answer everyone now, with what is known."""
    for watch in _watches.values():
        for event in set().union(*watch.waiters.values()):
            event.set()


def _arrived(ids: list[str]) -> list[str]:
    found = []
    with connection.cursor() as cursor:
        for start in range(0, len(ids), _CHUNK):
            chunk = ids[start : start + _CHUNK]
            marks = ", ".join(["%s"] * len(chunk))
            cursor.execute(_STATUSES.format(marks), chunk)
            found += [pk for pk, status in cursor.fetchall() if status not in UNDER_WAY]
    return found
