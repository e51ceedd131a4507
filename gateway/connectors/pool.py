"""Keeps one connector for each target, on each event loop."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from gateway import packs

from . import registry
from .base import Endpoint, Listing, NotSent, Requester, Result, ToolCall

MAX_CONNECTORS = 128
IDLE_SECONDS = 3600.0
# A caller may hold a replaced connector between two of its steps.
LINGER_SECONDS = 2.0

_NOT_ABOUT_THE_CONNECTION = {"tools", "pack", "prefix", "drop_arguments"}

Key = tuple[str, str, Requester | None]


class Kept:
    """A connector that knows when it is in use, so that it is never closed under a call."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.used_at = time.monotonic()
        self._inner = registry.build(endpoint)
        self._calls = 0
        self._closing: asyncio.Future[None] | None = None

    async def connect(self) -> int:
        with self._in_use():
            return await self._inner.connect()

    async def listing(self) -> Listing:
        with self._in_use():
            return await self._inner.listing()

    async def call(self, call: ToolCall) -> Result:
        with self._in_use():
            return await self._inner.call(call)

    @contextmanager
    def able_to(self, ability: type) -> Iterator[Any]:
        """The connector itself, for one of the optional abilities."""
        if not isinstance(self._inner, ability):
            raise NotSent("This kind of target cannot do that.")
        with self._in_use():
            yield self._inner

    async def close(self) -> None:
        self._closing = self._closing or asyncio.ensure_future(self._inner.close())
        await asyncio.shield(self._closing)

    def idle_for(self, seconds: float) -> bool:
        return not self._calls and time.monotonic() - self.used_at >= seconds

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        if self._closing:
            raise NotSent("The connection to the target was closed. Try again.")
        if fault := packs.fault(self.endpoint.settings.pack):
            raise NotSent(f"The target is disabled: {fault}.")
        self._calls += 1
        try:
            yield
        finally:
            self._calls -= 1
            self.used_at = time.monotonic()


class _Pool:
    def __init__(self) -> None:
        self.kept: dict[Key, Kept] = {}
        self.retiring: dict[Kept, asyncio.Task[None]] = {}
        self.closed_with_it: set[Callable[[], Awaitable[None]]] = set()
        self.sweeper = asyncio.get_running_loop().call_later(IDLE_SECONDS / 4, self.sweep)

    def add(self, key: Key, endpoint: Endpoint) -> Kept:
        fresh = Kept(endpoint)
        if key in self.kept:
            self.retire(key)
        elif len(self.kept) >= MAX_CONNECTORS:
            self.retire(min(self.kept, key=lambda other: self.kept[other].used_at))
        self.kept[key] = fresh
        return fresh

    def sweep(self) -> None:
        """Ends the children of targets that were removed from the configuration."""
        for key in [key for key, kept in self.kept.items() if kept.idle_for(IDLE_SECONDS)]:
            self.retire(key)
        self.sweeper = asyncio.get_running_loop().call_later(IDLE_SECONDS / 4, self.sweep)

    def retire(self, key: Key) -> None:
        kept = self.kept.pop(key)
        self.retiring[kept] = asyncio.create_task(self._close_when_idle(kept))

    async def _close_when_idle(self, kept: Kept) -> None:
        while not kept.idle_for(LINGER_SECONDS):  # noqa: ASYNC110
            await asyncio.sleep(LINGER_SECONDS / 4)
        await kept.close()
        del self.retiring[kept]


_pools: dict[asyncio.AbstractEventLoop, _Pool] = {}


def _current() -> _Pool:
    loop = asyncio.get_running_loop()
    if (pool := _pools.get(loop)) is None:
        for closed in [other for other in list(_pools) if other.is_closed()]:
            _pools.pop(closed, None)
        pool = _pools[loop] = _Pool()
    return pool


def connector(endpoint: Endpoint) -> Kept:
    """The target's connector on the running loop. Ask again for each call; do not close it."""
    pool, key = _current(), (endpoint.workspace, endpoint.name, endpoint.requester)
    kept = pool.kept.get(key)
    if kept and (kept.endpoint is endpoint or _essence(kept.endpoint) == _essence(endpoint)):
        kept.endpoint = endpoint
        return kept
    return pool.add(key, endpoint)


def on_close(close: Callable[[], Awaitable[None]]) -> None:
    """Have `close_all` on this loop await it, once."""
    _current().closed_with_it.add(close)


async def close_all() -> None:
    """Close this loop's connectors now. Calls in flight end as Ambiguous."""
    with suppress(KeyError):
        pool = _pools.pop(asyncio.get_running_loop())
        pool.sweeper.cancel()
        for task in pool.retiring.values():
            task.cancel()
        await asyncio.gather(
            *(kept.close() for kept in [*pool.kept.values(), *pool.retiring]),
            *(close() for close in pool.closed_with_it),
        )


def _essence(endpoint: Endpoint) -> object:
    kind = registry.KINDS[endpoint.settings.kind]
    ignored = set() if kind.reads_contracts else _NOT_ABOUT_THE_CONNECTION
    return (
        {name: value for name, value in endpoint.settings if name not in ignored},
        {name: bytes(secret.sealed) for name, secret in endpoint.secrets.items()},
        endpoint.result_bytes,
        endpoint.importer,
    )
