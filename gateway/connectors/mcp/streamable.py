"""MCP over streamable HTTP: a POST for each request, answered in JSON or by an event stream."""

import asyncio
import base64
import functools
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import replace
from typing import Any

from approvals.types import Json
from gateway.config import placeholders
from gateway.config.fields import SecretRef
from gateway.outbound import retry_after
from gateway.outbound.client import Stream

from ..access import Access
from ..base import Ambiguous, NotSent, Oversized, SessionExpired, TargetError
from . import wire
from .listener import Listener
from .sse import Events
from .wire import Reply, Request

# What an event stream may carry beside its reply: progress, logs and framing.
CHATTER_BYTES = 4 * 1024 * 1024
# A subscription is not renewed for a target that has had no request for so long.
IDLE_SECONDS = 8.0
PROBE_SECONDS = 3.0
LEGACY_SSE = (
    "This address speaks HTTP+SSE, the MCP transport of 2024-11-05, which is not supported. "
    "Use the server's streamable HTTP address: often /mcp in place of /sse."
)

_HEADERS = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
_PLAIN = re.compile(r"(?!=\?base64\?)[!-~](?:[ -~]*[!-~])?")
_TOKEN = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
# Timeouts by another name: whatever stands behind the server may have run.
_TIMEOUTS = (408, 499)
_OPENING = ("ping", "initialize", "server/discover")


class HttpTransport:
    def __init__(self, access: Access, notified: wire.Notified, *, read_only: bool) -> None:
        assert access.endpoint.settings.url
        self.alive = True
        self.version: str | None = None
        self.session: str | None = None
        self._url = access.endpoint.settings.url
        self._access = access
        self._notified = notified
        self._read_only = read_only
        self._listener: Listener | None = None
        self._subscription: Request | None = None
        self._used_at = time.monotonic()
        self._in_flight = 0

    async def request(self, request: Request) -> Reply:
        self._in_flight += 1
        try:
            if self.alive and self._listener and self._listener.resting:
                await self.listen(self._subscription)
            return await self._exchange(request)
        finally:
            self._in_flight -= 1
            self._used_at = time.monotonic()

    async def notify(self, method: str, params: Json) -> None:
        await self._post(wire.notification(method, params))

    async def listen(self, request: Request | None) -> None:
        if request or self.session:
            self._subscription = request
            self._listener = Listener(
                functools.partial(self._hear, request),
                missed=functools.partial(self._notified, wire.MISSED),
                renew=self._still_wanted if request else None,
            )
            await self._listener.started()

    async def refuse_if_legacy(self) -> None:
        """For an address that refused the handshake: an old server answers a GET instead."""
        events = Events(CHATTER_BYTES)
        with suppress(TargetError):
            async with self._open("GET", None, {}, PROBE_SECONDS, CHATTER_BYTES) as stream:
                while _is_events(stream) and (chunk := await stream.chunk()):
                    if events.feed(chunk):
                        break
        if events.named_an_endpoint:
            raise NotSent(LEGACY_SSE)

    async def close(self) -> None:
        self.alive = False
        if self._listener:
            await self._listener.stop()
        # Ending the session would cancel what still runs in it; the server will expire it.
        if self.session and not self._in_flight:
            with suppress(TargetError, TimeoutError):
                async with asyncio.timeout(2), self._open("DELETE", None, {}, None, 0):
                    self.session = None

    async def _exchange(self, request: Request) -> Reply:
        deadline, body = time.monotonic() + request.timeout + request.linger, request.encode()
        events, answered = Events(request.max_bytes), False
        try:
            async with self._open(
                "POST",
                body,
                self._routing(request),
                request.timeout,
                request.max_bytes + CHATTER_BYTES,
                repeatable=request.repeatable,
                linger=request.linger,
            ) as stream:
                answered = True
                if request.method == "initialize":
                    self.session = self.session or stream.headers.get("Mcp-Session-Id")
                if stream.status != 200 or not _is_events(stream):
                    plain = self._plain(request, stream.status, await stream.read())
                    if stream.status == 429:
                        return replace(plain, retry_after=retry_after.seconds(stream.headers))
                    return plain
                if reply := await self._reply_among(events, stream, request):
                    return reply
        except Oversized:
            raise request.oversized() from None
        except NotSent:
            # Whatever answers next may be another server, so it must introduce itself.
            self.alive = False
            raise
        except Ambiguous:
            if not (answered and events.last_id) or time.monotonic() >= deadline:
                raise
        return await self._resume(events, request, deadline)

    def _still_wanted(self) -> bool:
        """Once nobody listens, the next caller subscribes anew and reads the definitions."""
        in_use = self._in_flight or time.monotonic() < self._used_at + IDLE_SECONDS
        return self.alive and bool(in_use)

    def _open(
        self,
        method: str,
        body: bytes | None,
        headers: dict[str, str],
        timeout: float | None,
        max_bytes: int,
        *,
        repeatable: bool = True,
        linger: float = 0,
    ) -> AbstractAsyncContextManager[Stream]:
        headers = self._fixed_headers() | headers | _HEADERS
        if self.version:
            headers["MCP-Protocol-Version"] = self.version
        if self.session:
            headers["Mcp-Session-Id"] = self.session
        secrets = self._access.endpoint.settings.placeholders
        return self._access.stream(
            method,
            placeholders.fill_url(self._url, secrets, self._access.reveal),
            read_only=self._read_only,
            repeatable=repeatable,
            timeout=timeout,
            linger=linger,
            max_bytes=max_bytes,
            headers=headers,
            body=body,
        )

    def _fixed_headers(self) -> dict[str, str]:
        return {
            name: self._access.reveal(value) if isinstance(value, SecretRef) else value
            for name, value in self._access.endpoint.settings.headers.items()
        }

    async def _post(self, body: bytes) -> None:
        async with self._open("POST", body, {}, self._access.timeout, CHATTER_BYTES):
            pass

    def _routing(self, request: Request) -> dict[str, str]:
        headers = dict(request.headers)
        if self.version == wire.STATELESS_VERSION:
            headers["Mcp-Method"] = request.method
            if isinstance(name := request.params.get("name", request.params.get("uri")), str):
                headers["Mcp-Name"] = _header_value(name)
        return headers

    def _plain(self, request: Request, status: int, body: bytes) -> Reply:
        if len(body) > request.max_bytes:
            raise request.oversized()
        refused = 400 <= status < 500 and status not in _TIMEOUTS
        if status != 200 and not refused:
            raise Ambiguous(f"The target answered with HTTP {status}.")
        # The specification says 404. Many servers say 400.
        if self.session and (status == 404 or (status == 400 and b"session" in body.lower())):
            self.session = None
            raise SessionExpired("The target no longer knows our session.")
        messages = wire.decode(body)
        for message in messages:
            if message.get("id") == request.id and ("error" in message or "result" in message):
                # The stateless protocol also gives these two to some errors from a handler.
                handled = self.version == wire.STATELESS_VERSION and status in (400, 404)
                return Reply(message, len(body), turned_away=refused and not handled)
        if not refused:
            raise Ambiguous("The target's answer is not an MCP reply to the request.")
        error = messages[0].get("error") if messages else None
        if not isinstance(error, dict) or "message" not in error:
            error = {"message": f"The target refused the request with HTTP {status}."}
        return Reply({"error": error}, len(body), turned_away=True)

    async def _reply_among(
        self, events: Events, stream: Stream, request: Request | None
    ) -> Reply | None:
        while chunk := await stream.chunk():
            for data in events.feed(chunk):
                if events.named_an_endpoint and request and request.method in _OPENING:
                    raise NotSent(LEGACY_SSE)
                for message in wire.decode(data):
                    if "method" in message:
                        await self._aside(message, request)
                    elif request and message.get("id") == request.id:
                        await stream.finish()
                        return Reply(message, len(data))
        return None

    async def _aside(self, message: Json, request: Request | None) -> None:
        if "id" in message:
            with suppress(TargetError):
                await self._post(wire.decline(message))
        elif message["method"] != "notifications/progress":
            self._notified(str(message["method"]))
        elif request:
            await request.report(wire.params_of(message))

    async def _resume(self, events: Events, request: Request, deadline: float) -> Reply:
        """Ask for the rest of a stream that ended early. The request itself is not repeated."""
        while events.last_id and time.monotonic() + events.retry < deadline:
            await asyncio.sleep(max(events.retry, 0.05))
            events.restart()
            with suppress(NotSent):
                async with self._open(
                    "GET",
                    None,
                    {"Last-Event-ID": events.last_id},
                    deadline - time.monotonic(),
                    request.max_bytes + CHATTER_BYTES,
                ) as stream:
                    if stream.status == 200 and _is_events(stream):
                        if reply := await self._reply_among(events, stream, request):
                            return reply
                        continue
            break
        raise Ambiguous("The target ended its stream without a reply.")

    async def _hear(self, request: Request | None, opened: Callable[[], None]) -> bool:
        method, body = ("POST", request.encode()) if request else ("GET", None)
        headers = self._routing(request) if request else {}
        with suppress(TargetError):
            async with self._open(method, body, headers, None, sys.maxsize) as stream:
                if stream.status != 200 or not _is_events(stream):
                    return stream.status >= 500 or stream.status in (409, 429)
                opened()
                await self._reply_among(Events(CHATTER_BYTES), stream, None)
        return True


def mirrored_headers(schema: Any, arguments: Any) -> Iterator[tuple[str, str]]:
    """The arguments that a tool's schema asks to have repeated as headers."""
    properties = schema.get("properties") if isinstance(schema, dict) else None
    if not isinstance(properties, dict) or not isinstance(arguments, dict):
        return
    for name, value in arguments.items():
        if not isinstance(declared := properties.get(name), dict):
            continue
        header = declared.get("x-mcp-header")
        if isinstance(value, dict):
            yield from mirrored_headers(declared, value)
        elif isinstance(header, str) and _TOKEN.fullmatch(header) and isinstance(value, str | int):
            text = str(value).lower() if isinstance(value, bool) else str(value)
            yield f"Mcp-Param-{header}", _header_value(text)


def _header_value(text: str) -> str:
    if _PLAIN.fullmatch(text):
        return text
    return f"=?base64?{base64.b64encode(text.encode()).decode()}?="


def _is_events(stream: Stream) -> bool:
    return stream.headers.get("Content-Type", "").lower().startswith("text/event-stream")
