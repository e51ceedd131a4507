"""Keeps a session with a target: opens it when needed, once, however many are waiting."""

import asyncio
from collections.abc import Callable

from ..access import Access
from ..base import (
    ON_LIST_CHANGED,
    NoToken,
    NotSent,
    SessionLost,
    TargetError,
    Throttled,
    Unauthorized,
)
from .session import Session
from .stdio import StdioTransport
from .streamable import HttpTransport
from .wire import MISSED, Transport

START_SECONDS = 30.0
# A command that fails at once is not run again for each call that arrives.
RESTART_PAUSE = 1.0


class Link:
    def __init__(self, access: Access, changed: Callable[[], None], *, read_only: bool) -> None:
        self.session: Session | None = None
        self._access = access
        self._settings = access.endpoint.settings
        self._changed = changed
        self._read_only = read_only
        self._kinds = ["tools", *(k for k in ("prompts", "resources") if k in self._settings.relay)]
        self._protocol: str = self._settings.protocol
        self._opening: asyncio.Task[Session] | None = None
        self._next_start = 0.0
        self._ending: set[asyncio.Task[None]] = set()
        self._closed = False
        # The child or the HTTP session that has a requester's state. It gets no successor.
        self._only: Transport | None = None

    @property
    def lost(self) -> bool:
        if self._only is None or self._closed:
            return False
        if isinstance(self._only, HttpTransport):
            return self._only.session is None
        return not self._only.alive

    async def ready(self) -> Session:
        """Raises NotSent: no call can have left before the session exists."""
        if self.lost:
            raise SessionLost("The session with the target has ended.")
        if isinstance(self._only, HttpTransport) and not (self._only.alive or self._closed):
            # The server was out of reach for a while. It will say so if it has forgotten us.
            self._only.alive = True
            self._changed()
        if self.session and self.session.transport.alive:
            return self.session
        if self._closed:
            raise NotSent("The connection to the target was closed.")
        if self._opening is None or self._opening.done():
            self._opening = asyncio.create_task(self._open())
            self._opening.add_done_callback(lambda task: task.cancelled() or task.exception())
        opening = self._opening
        await asyncio.wait([opening])
        if opening.cancelled():
            raise NotSent("The connection to the target was closed.")
        return opening.result()

    def drop(self) -> None:
        if self.session and (self._only is None or self._closed):
            self._end(self.session.transport)
            self.session = None

    async def close(self) -> None:
        self._closed = True
        if self._opening:
            self._opening.cancel()
            await asyncio.wait([self._opening])
        self.drop()
        await asyncio.gather(*self._ending)

    async def _open(self) -> Session:
        self.drop()
        loop, timeout = asyncio.get_running_loop(), self._access.timeout
        if self._settings.command:
            timeout = max(timeout, START_SECONDS)
            await asyncio.sleep(self._next_start - loop.time())
        try:
            async with asyncio.timeout(timeout):
                self.session = await self._negotiate(timeout)
        except (Throttled, Unauthorized, NoToken):
            raise
        except (TargetError, TimeoutError) as error:
            self._next_start = loop.time() + RESTART_PAUSE
            message = str(error) or f"The target did not introduce itself within {timeout:g} s."
            if self._read_only and self._settings.command:
                message = f"With read_env: {message}"
            raise NotSent(self._access.mask.message(message)) from None
        transport, requester = self.session.transport, self._access.endpoint.requester
        has_state = not isinstance(transport, HttpTransport) or transport.session
        if has_state and requester and requester.session:
            self._only = transport
        self._changed()
        return self.session

    async def _negotiate(self, timeout: float) -> Session:
        if self._settings.stateful and self._settings.url and self._protocol == "auto":
            # Only the revisions with a handshake have sessions, and many servers speak both.
            try:
                return await self._attempt("handshake", timeout)
            except (Throttled, Unauthorized, NoToken):
                raise
            except TargetError:
                pass
        try:
            return await self._attempt(self._protocol, timeout)
        except _DiedWhenProbed:
            session = await self._attempt("handshake", timeout)
            self._protocol = "handshake"
            return session

    async def _attempt(self, protocol: str, timeout: float) -> Session:
        kind = StdioTransport if self._settings.command else HttpTransport
        transport = kind(self._access, self._notified, read_only=self._read_only)
        session, started = Session(transport), False
        try:
            if isinstance(transport, StdioTransport):
                await transport.start()
                started = True
            await session.open(protocol, timeout)
            if not self._read_only:
                await session.listen(self._kinds)
        except BaseException as error:
            died = started and not transport.alive and isinstance(error, TargetError)
            self._end(transport)
            if died and protocol == "auto":
                raise _DiedWhenProbed from None
            raise
        return session

    def _notified(self, method: str) -> None:
        if method == MISSED:
            self._changed()
        elif any(method == f"notifications/{kind}/list_changed" for kind in self._kinds):
            self._changed()
            for listener in ON_LIST_CHANGED:
                listener(self._access.endpoint)

    def _end(self, transport: Transport) -> None:
        task = asyncio.create_task(transport.close())
        self._ending.add(task)
        task.add_done_callback(self._ending.discard)


class _DiedWhenProbed(Exception):
    """Servers on early SDKs crash on any request before the handshake."""
