"""Whether a request ever left, and what to say when it failed."""

import os
from collections.abc import Callable

import aiohttp
from aiohttp.connector import Connection
from yarl import URL

from .errors import Interrupted

_BROKEN = (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError, ConnectionError)


class Disconnected(aiohttp.ClientError):
    """Unknown to aiohttp, which would repeat a PUT or a DELETE after its own kinds."""


class Request(aiohttp.ClientRequest):
    attempt: "Attempt"

    async def send(self, conn: Connection) -> aiohttp.ClientResponse:
        self.attempt.left = True
        if self.attempt.on_leaving:
            self.attempt.on_leaving()
        try:
            return await super().send(conn)
        except ValueError:
            raise Interrupted("The request could not be written.") from None


class Attempt:
    """Remembers whether a connection was ever handed the request."""

    left = False
    on_leaving: Callable[[], None] | None = None

    async def __call__(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        assert isinstance(request, Request)
        request.attempt = self
        try:
            return await send(request)
        except aiohttp.ClientConnectorError:
            raise
        except _BROKEN:
            raise Disconnected from None


def explain(error: Exception, url: URL, timeout: float | None, left: bool) -> str:
    # aiohttp's own messages quote the URL and the reply, either of which may hold a credential.
    place = f"{url.host}:{url.port}"
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"The outbound proxy would not connect to {place} (HTTP {error.status})."
    if isinstance(error, aiohttp.ClientProxyConnectionError):
        return "Cannot connect to the outbound proxy."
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
    if isinstance(error, Disconnected):
        return f"{place} closed the connection without answering."
    return f"The reply from {place} broke off or is not valid HTTP."
