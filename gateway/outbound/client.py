"""The one HTTP client: guarded, bounded in time and size, and exact about what was sent."""

import asyncio
import functools
import os
import re
import socket
import ssl
from collections.abc import AsyncIterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Any

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from aiohttp.connector import Connection
from yarl import URL

from . import guard
from .errors import Interrupted, NotDelivered, TooLarge

MAX_BYTES = 1024 * 1024
MAX_REDIRECTS = 3

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_NOT_IN_URL = re.compile(r"[^\x21-\x7e]")
_BROKEN = (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError, ConnectionError)

# Apart from the loop's own threads, so that a slow name server cannot starve other work.
_lookups = ThreadPoolExecutor(8, thread_name_prefix="resolver")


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
    """Belongs to one event loop. It uses no proxy and keeps no cookie."""

    def __init__(self, allow: guard.Allowed = (), setting: str = guard.SETTING) -> None:
        self._resolver = _Resolver(allow, setting)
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
    ) -> AsyncIterator[Stream]:
        """Send a request to an already percent-encoded URL. The timeout covers the block too.

        A `repeatable` request uses a kept connection, and is sent again if that turns out dead.
        Any other gets a connection of its own, so that a server which has gone away is seen
        to be gone before anything is written.
        """
        target, attempt = _parse(url), _Attempt()
        if any(_CONTROL.search(name + value) for name, value in (headers or {}).items()):
            raise NotDelivered("A header holds a line break or another control character.")
        try:
            async with asyncio.timeout(timeout):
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
            raise kind(_explain(error, target, timeout, attempt.left)) from None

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
        attempt: "_Attempt",
        method: str,
        url: URL,
        headers: Mapping[str, str] | None,
        body: bytes | None,
        repeatable: bool,
        redirects: bool,
    ) -> aiohttp.ClientResponse:
        self._resolver.check_literal(url.raw_host or "")
        session = self._session(kept=repeatable, secure=url.scheme == "https")
        hops, retry = 0, repeatable
        while True:
            try:
                response = await session.request(
                    method,
                    url,
                    headers=headers,
                    data=body,
                    allow_redirects=False,
                    middlewares=(attempt,),
                )
            except _Disconnected:
                if not retry:
                    raise
                retry = False
                continue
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

    def _session(self, *, kept: bool, secure: bool) -> aiohttp.ClientSession:
        if self._closed:
            raise NotDelivered("The connection was closed.")
        if (kept, secure) not in self._sessions:
            connector = aiohttp.TCPConnector(
                resolver=self._resolver,
                ssl=tls_context() if secure else True,
                force_close=not kept,
                limit=256,
            )
            self._sessions[kept, secure] = aiohttp.ClientSession(
                connector=connector,
                request_class=_Request,
                cookie_jar=aiohttp.DummyCookieJar(),
                timeout=aiohttp.ClientTimeout(),
                headers={"User-Agent": "Counterseal"},
                trust_env=False,
            )
        return self._sessions[kept, secure]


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


class _Disconnected(aiohttp.ClientError):
    """Unknown to aiohttp, which would repeat a PUT or a DELETE after its own kinds."""


class _Request(aiohttp.ClientRequest):
    attempt: "_Attempt"

    async def send(self, conn: Connection) -> aiohttp.ClientResponse:
        self.attempt.left = True
        try:
            return await super().send(conn)
        except ValueError:
            raise Interrupted("The request could not be written.") from None


class _Attempt:
    """Remembers whether a connection was ever handed the request."""

    left = False

    async def __call__(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        assert isinstance(request, _Request)
        request.attempt = self
        try:
            return await send(request)
        except aiohttp.ClientConnectorError:
            raise
        except _BROKEN:
            raise _Disconnected from None


class _Resolver(AbstractResolver):
    """aiohttp dials what this returns, and verifies the certificate against the name."""

    def __init__(self, allow: guard.Allowed, setting: str) -> None:
        self._allow = list(allow)
        self._setting = setting
        self._literal: str | None = None

    def check_literal(self, host: str) -> None:
        """aiohttp asks no resolver about a host that looks like an address."""
        if host == self._literal or not (":" in host or host.replace(".", "").isdigit()):
            return
        try:
            ip_address(host)
        except ValueError:
            raise NotDelivered(f"{host} is not an address in its usual form.") from None
        guard.permitted(host, [host], self._allow, self._setting)
        self._literal = host

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        addresses = await asyncio.get_running_loop().run_in_executor(
            _lookups, guard.resolve, host, port, self._allow, self._setting
        )
        return [
            ResolveResult(
                hostname=host,
                host=address,
                port=port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST | socket.AI_NUMERICSERV,
            )
            for address in addresses
        ]

    async def close(self) -> None:
        pass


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


def _explain(error: Exception, url: URL, timeout: float | None, left: bool) -> str:
    # aiohttp's own messages quote the URL and the reply, either of which may hold a credential.
    place = f"{url.host}:{url.port}"
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        detail = getattr(error.certificate_error, "verify_message", "it cannot be verified")
        return f"The certificate of {place} is not trusted: {detail}"
    if isinstance(error, aiohttp.ClientSSLError):
        return f"The TLS handshake with {place} failed."
    if isinstance(error, TimeoutError):
        within = f" within {round(timeout, 1):g} s" if timeout else ""
        return f"{place} did not {'answer' if left else 'accept a connection'}{within}."
    if isinstance(error, aiohttp.ClientConnectorError):
        return (
            f"Cannot connect to {place}: {os.strerror(error.errno) if error.errno else 'failed'}."
        )
    if not left:
        return f"The request to {place} could not be made."
    if isinstance(error, _Disconnected):
        return f"{place} closed the connection without answering."
    return f"The reply from {place} broke off or is not valid HTTP."
