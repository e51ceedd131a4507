"""MCP over a child's standard input and output, one message a line."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass, field

from approvals.types import Json

from ..access import Access
from ..base import Ambiguous, NotSent, Oversized, TargetError
from . import wire
from .child import Child
from .wire import Reply, Request

# A line this much past the limit is taken to be endless. It blocks every reply behind it.
ENDLESS_BYTES = 256 * 1024 * 1024
# How long a child may stay silent after a timeout, before it is replaced.
HUNG_SECONDS = 60.0
MAX_WAITING_PROGRESS = 100

_EDGE = 128
_ID_FIRST = re.compile(rb'\s*\{\s*(?:"jsonrpc"\s*:\s*"2\.0"\s*,\s*)?"id"\s*:\s*(\d{1,18})\b')
_ID_LAST = re.compile(rb'"id"\s*:\s*(\d{1,18})\s*(?:,\s*"jsonrpc"\s*:\s*"2\.0"\s*)?\}\s*$')


@dataclass
class _Waiting:
    request: Request
    inbox: asyncio.Queue[Reply | Json | TargetError] = field(default_factory=asyncio.Queue)


class StdioTransport:
    version: str | None = None

    def __init__(self, access: Access, notified: wire.Notified, *, read_only: bool = False) -> None:
        self._notified = notified
        self._read_only = read_only
        self._child = Child(access, self._received, self._ended)
        self._waiting: dict[int, _Waiting] = {}
        self._max_line = max(access.endpoint.result_bytes, wire.LISTING_BYTES)
        self._line = bytearray()
        self._skipped = 0
        self._hung: asyncio.TimerHandle | None = None

    @property
    def alive(self) -> bool:
        return self._child.running

    async def start(self) -> None:
        await self._child.start(read_only=self._read_only)

    async def request(self, request: Request) -> Reply:
        line = request.encode()
        try:
            if not self.alive:
                raise NotSent(self._child.obituary())
            self._child.write(line)
        except NotSent:
            if self.alive:
                raise
            await self.close()  # Its last words may still be in the pipe.
            raise NotSent(self._child.obituary()) from None
        waiting = self._waiting[request.id] = _Waiting(request)
        try:
            async with asyncio.timeout(request.timeout + request.linger):
                while isinstance(arrived := await waiting.inbox.get(), dict):
                    await request.report(arrived)
        except TimeoutError:
            self._abandon(request)
            seconds = round(request.timeout, 1)
            raise Ambiguous(f"The target did not answer within {seconds:g} s.") from None
        finally:
            del self._waiting[request.id]
        if isinstance(arrived, TargetError):
            raise arrived
        return arrived

    async def notify(self, method: str, params: Json) -> None:
        self._child.write(wire.notification(method, params))

    async def listen(self, request: Request | None) -> None:
        if request:
            self._child.write(request.encode())

    async def close(self) -> None:
        await asyncio.shield(self._child.stop())

    def _abandon(self, request: Request) -> None:
        with suppress(NotSent):
            # A write is left to finish: cancelling it could leave it half done.
            if request.repeatable:
                cancelled = {"requestId": request.id, "reason": "timeout"}
                self._child.write(wire.notification("notifications/cancelled", cancelled))
            if not self._hung:
                # Any answer will do, "no such method" included.
                self._child.write(b'{"jsonrpc":"2.0","id":"alive-%d","method":"ping"}' % request.id)
                patience = max(HUNG_SECONDS, request.timeout)
                self._hung = asyncio.get_running_loop().call_later(patience, self._replace)

    def _replace(self) -> None:
        self._hung = None
        # It may be busy with a write whose answer is still awaited. That one's timeout asks again.
        if not any(waiting.request.linger for waiting in self._waiting.values()):
            self._child.stop()

    def _received(self, data: bytes) -> None:
        *endings, rest = data.split(b"\n")
        for ending in endings:
            self._extend(ending)
            line, skipped, self._line, self._skipped = self._line, self._skipped, bytearray(), 0
            if skipped:
                self._too_long(_ID_LAST.search(line))
            elif line.lstrip().startswith((b"{", b"[")):  # some servers print banners
                for message in wire.decode(line):
                    self._dispatch(message, len(line))
        self._extend(rest)

    def _extend(self, data: bytes) -> None:
        self._line += data
        if not self._skipped and len(self._line) <= self._max_line:
            return
        if not self._skipped:
            self._too_long(_ID_FIRST.match(self._line))
        self._skipped += len(data)
        del self._line[:-_EDGE]
        if self._skipped > ENDLESS_BYTES and self.alive:
            self._fail_all(Oversized, "The target sent an endless reply, and was stopped.")
            self._child.stop()

    def _too_long(self, identifier: re.Match[bytes] | None) -> None:
        if identifier and (waiting := self._waiting.get(int(identifier[1]))):
            waiting.inbox.put_nowait(waiting.request.oversized())

    def _dispatch(self, message: Json, size: int) -> None:
        if self._hung:
            self._hung.cancel()
            self._hung = None
        method = message.get("method")
        if method is None:
            if waiting := self._waiting_for(message.get("id")):
                fits = size <= waiting.request.max_bytes
                waiting.inbox.put_nowait(
                    Reply(message, size) if fits else waiting.request.oversized()
                )
        elif "id" in message:
            with suppress(NotSent):
                self._child.write(wire.decline(message))
        elif method == "notifications/progress":
            params = wire.params_of(message)
            waiting = self._waiting_for(params.get("progressToken"))
            if waiting and waiting.inbox.qsize() < MAX_WAITING_PROGRESS:
                waiting.inbox.put_nowait(params)
        else:
            self._notified(str(method))

    def _waiting_for(self, identifier: object) -> _Waiting | None:
        return self._waiting.get(identifier) if type(identifier) is int else None

    def _ended(self) -> None:
        if self._hung:
            self._hung.cancel()
        self._fail_all(Ambiguous, self._child.obituary())

    def _fail_all(self, kind: type[Ambiguous], message: str) -> None:
        for waiting in self._waiting.values():
            waiting.inbox.put_nowait(kind(message))
