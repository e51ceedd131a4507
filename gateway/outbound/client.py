"""The one HTTP client: guarded, bounded in time and size, and exact about what was sent."""

import asyncio
import functools
import re
import ssl
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any

import aiohttp
from yarl import URL

from . import guard, proxy
from .attempts import Attempt, Disconnected, Request, explain
from .errors import Interrupted, NotDelivered, TooLarge
from .resolver import Resolver

MAX_BYTES = 1024 * 1024
MAX_REDIRECTS = 3

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_NOT_IN_URL = re.compile(r"[^\x21-\x7e]")


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]  # in any letter case
    body: bytes
    url: str


class Stream:
    """A reply whose body is still arriving."""

    def __init__(self, response: aiohttp.ClientResponse, max_bytes: int) -> None:
        self.status = response.status
        self.headers: Mapping[str, str] = response.headers
        self._response = response
        self._max_bytes = max_bytes
        self._received = 0

    async def chunk(self) -> bytes:
        """The next bytes, decompressed; empty at the end."""
        data = await self._response.content.readany()
        self._received += len(data)
        if self._received > self._max_bytes:
            raise TooLarge(f"The reply is larger than {self._max_bytes:,} bytes.")
        return data

    async def read(self) -> bytes:
        parts = []
        while data := await self.chunk():
            parts.append(data)
        return b"".join(parts)

    async def finish(self) -> None:
        """Wait a moment for the end of the body, without which the connection is not kept."""
        if not self._response.content.at_eof():
            with suppress(aiohttp.ClientError, OSError, TooLarge):
                async with asyncio.timeout(0.02):
                    await self.read()

    async def whole(self) -> Response:
        return Response(self.status, self.headers, await self.read(), str(self._response.url))


@functools.cache
def tls_context() -> ssl.SSLContext:
    """The system's authorities, or those of SSL_CERT_FILE. Building it takes 30 ms."""
    return ssl.create_default_context()


def origin(url: str | URL) -> tuple[str, str | None, int | None]:
    parsed = _parse(url) if isinstance(url, str) else url
    return parsed.scheme, parsed.raw_host, parsed.port


class Client:
    """Belongs to one event loop. It keeps no cookie."""

    def __init__(
        self,
        allow: guard.Allowed = (),
        setting: str = guard.SETTING,
        tls: Callable[[URL], ssl.SSLContext] = lambda _: tls_context(),
    ) -> None:
        self._resolver = Resolver(allow, setting)
        self._tls = tls
        self._sessions: dict[tuple[bool, bool], aiohttp.ClientSession] = {}
        self._closed = False

    @asynccontextmanager
    async def stream(
        self,
        method: str,
        url: str,
        *,
        timeout: float | None,
        headers: Mapping[str, str] | None = None,
        body: bytes | None = None,
        max_bytes: int = MAX_BYTES,
        repeatable: bool = False,
        redirects: bool = True,
        linger: float = 0,
    ) -> AsyncIterator[Stream]:
        """Send a request to an already percent-encoded URL. The timeout covers the block too.

        Once the request has left, the timeout is `linger` seconds longer.

        A `repeatable` request uses a kept connection, and is sent again if that turns out dead.
        Any other gets a connection of its own, so that a server which has gone away is seen
        to be gone before anything is written.
        """
        target, attempt = _parse(url), Attempt()
        if any(_CONTROL.search(name + value) for name, value in (headers or {}).items()):
            raise NotDelivered("A header holds a line break or another control character.")
        try:
            async with asyncio.timeout(timeout) as limit:
                if linger and (deadline := limit.when()):
                    attempt.on_leaving = lambda: _postpone(limit, deadline + linger)
                response = await self._follow(
                    attempt, method, target, headers, body, repeatable, redirects
                )
                async with response:
                    yield Stream(response, max_bytes)
        except NotDelivered as error:
            if attempt.left:
                raise Interrupted(str(error)) from None
            raise
        except (
            aiohttp.ClientError,
            aiohttp.http.HttpProcessingError,
            OSError,
            ValueError,
        ) as error:
            kind = Interrupted if attempt.left else NotDelivered
            raise kind(explain(error, target, timeout, attempt.left)) from None

    async def request(self, method: str, url: str, *, timeout: float, **options: Any) -> Response:
        """Like `stream`, with the whole body read."""
        async with self.stream(method, url, timeout=timeout, **options) as stream:
            return await stream.whole()

    async def close(self) -> None:
        self._closed = True
        while self._sessions:
            await self._sessions.popitem()[1].close()

    async def _follow(
        self,
        attempt: Attempt,
        method: str,
        url: URL,
        headers: Mapping[str, str] | None,
        body: bytes | None,
        repeatable: bool,
        redirects: bool,
    ) -> aiohttp.ClientResponse:
        self._resolver.check_literal(url.raw_host or "")
        if through := proxy.for_host(url.raw_host or ""):
            await self._resolver.check_for_proxy(url.raw_host or "", url.port or 0)
        session = self._session(kept=repeatable, proxied=bool(through))
        hops, retry = 0, repeatable
        while True:
            try:
                response = await session.request(
                    method,
                    url,
                    headers=headers,
                    data=body,
                    allow_redirects=False,
                    proxy=through,
                    ssl=self._tls(url) if url.scheme == "https" else True,
                    middlewares=(attempt,),
                )
            except Disconnected:
                if not retry:
                    raise
                retry = False
                continue
            if through and url.scheme == "http" and response.status == 407:
                response.close()
                attempt.left = False  # It went no further than the proxy.
                raise NotDelivered("The outbound proxy refused our credential (HTTP 407).")
            location = response.headers.get("Location") if 300 < response.status < 400 else None
            if not redirects or location is None:
                return response
            try:
                following = url.join(URL(location))
                elsewhere = origin(following) != origin(url) or following.raw_user is not None
            except ValueError:
                elsewhere = True
            if elsewhere:
                response.close()
                raise Interrupted(f"{url.host} redirects to another origin, which is not followed.")
            # Only 307 and 308 say that the request was not acted on.
            if response.status not in (307, 308) and not (repeatable and method == "GET"):
                return response
            response.release()
            url, hops = following, hops + 1
            if hops > MAX_REDIRECTS:
                raise Interrupted(f"{url.host} redirects more than {MAX_REDIRECTS} times.")

    def _session(self, *, kept: bool, proxied: bool) -> aiohttp.ClientSession:
        if self._closed:
            raise NotDelivered("The connection was closed.")
        if (kept, proxied) not in self._sessions:
            # The proxy is the host's own choice, and all that such a session dials.
            resolver = aiohttp.ThreadedResolver() if proxied else self._resolver
            connector = aiohttp.TCPConnector(resolver=resolver, force_close=not kept, limit=256)
            self._sessions[kept, proxied] = aiohttp.ClientSession(
                connector=connector,
                request_class=Request,
                cookie_jar=aiohttp.DummyCookieJar(),
                timeout=aiohttp.ClientTimeout(),
                headers={"User-Agent": "Counterseal"},
                trust_env=False,
            )
        return self._sessions[kept, proxied]


def fetch(
    method: str,
    url: str,
    *,
    timeout: float,
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
    max_bytes: int = MAX_BYTES,
    allow: guard.Allowed = (),
    setting: str = guard.SETTING,
    redirects: bool = True,
) -> Response:
    """One request, for synchronous code. `setting` is what a refusal tells the admin to change."""

    async def once() -> Response:
        client = Client(allow, setting)
        try:
            return await client.request(
                method,
                url,
                timeout=timeout,
                headers=headers,
                body=body,
                max_bytes=max_bytes,
                repeatable=method == "GET",
                redirects=redirects,
            )
        finally:
            await client.close()

    return asyncio.run(once())


def _postpone(limit: asyncio.Timeout, deadline: float) -> None:
    if not limit.expired():
        limit.reschedule(deadline)


@functools.lru_cache(maxsize=256)
def _parse(url: str) -> URL:
    try:
        parsed = URL(url)
        if parsed.scheme not in ("http", "https") or not parsed.raw_host or not parsed.port:
            raise ValueError
        if parsed.raw_user is not None or parsed.raw_password is not None:
            raise NotDelivered("An address must not hold credentials.")
        # The path is sent exactly as it was checked: yarl would fold and decode parts of it.
        exact = URL(url, encoded=True)
        if _NOT_IN_URL.search(exact.raw_path_qs):
            return parsed
        return URL(f"{parsed.origin()}{exact.raw_path_qs}", encoded=True)
    except ValueError:
        raise NotDelivered("The address is not a valid http:// or https:// URL.") from None
