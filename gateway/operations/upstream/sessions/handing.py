"""The caller's end: handing a call to the process that holds its session."""

import errno
import io
import json
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

import aiohttp
from django.conf import settings
from yarl import URL

from approvals.types import Json
from gateway.connectors.base import Ambiguous, NotSent, Progress

from . import messages
from .addresses import Address

CONNECT_SECONDS = 5.0

_NEVER_CONNECTED = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.ServerFingerprintMismatch,
)


class Unreachable(NotSent):
    def __init__(self, address: Address, *, gone: bool = False) -> None:
        hint = " On several machines, set COUNTERSEAL_SESSION_HOST." * address.is_out_of_reach
        super().__init__(f"The gateway process that holds the session cannot be reached.{hint}")
        self.gone = gone  # Its port is closed, or another program's.


class BrokenOff(Ambiguous):
    def __init__(self) -> None:
        super().__init__("The gateway process that holds the session stopped answering.")


class Client:
    def __init__(self) -> None:
        timeout = aiohttp.ClientTimeout(
            sock_connect=CONNECT_SECONDS, sock_read=max(settings.LEASE_SECONDS, CONNECT_SECONDS)
        )
        self._kept, self._fresh = (
            aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0, force_close=once), timeout=timeout
            )
            for once in (False, True)
        )

    async def ask(
        self, address: Address, asked: Json, on_progress: Progress | None, *, repeatable: bool
    ) -> Any:
        """Raises what the holder's connector raised, Unreachable or BrokenOff."""
        if address.is_out_of_reach:
            raise Unreachable(address)
        body = messages.encode({**asked, "progress": on_progress is not None})
        if repeatable:
            with suppress(BrokenOff):
                return await _exchange(self._kept, address, body, on_progress)
        # Only a new connection's failure proves that nothing was sent, so a write always has one.
        return await _exchange(self._fresh, address, body, on_progress)

    async def close(self) -> None:
        await self._kept.close()
        await self._fresh.close()


async def _exchange(
    http: aiohttp.ClientSession, address: Address, body: bytes, on_progress: Progress | None
) -> Any:
    last: Json = {}
    try:
        async with http.post(
            URL.build(scheme="https", host=address.host, port=address.port, path="/"),
            data=io.BytesIO(body),
            headers={"Authorization": f"Bearer {address.token}"},
            ssl=_pinned(address.fingerprint),
            allow_redirects=False,
        ) as response:
            if 400 <= response.status < 500:
                raise NotSent(f"The session's holder refused the call (HTTP {response.status}).")
            async for last in _lines(response):
                if on_progress and "progress" in last:
                    await _report(on_progress, last["progress"])
    except _NEVER_CONNECTED as error:
        replaced = isinstance(error, aiohttp.ServerFingerprintMismatch)
        closed = getattr(error, "errno", None) == errno.ECONNREFUSED
        raise Unreachable(address, gone=replaced or closed) from None
    except (aiohttp.ClientError, OSError, ValueError):
        pass  # The answer may have come whole before that.
    if "error" in last:
        raise messages.error(last["error"])
    if "value" not in last:
        raise BrokenOff
    return last["value"]


async def _lines(response: aiohttp.ClientResponse) -> AsyncIterator[Json]:
    """Of any length, which aiohttp's own are not."""
    line = bytearray()
    async for chunk in response.content.iter_any():
        *endings, rest = chunk.split(b"\n")
        for ending in endings:
            yield json.loads(line + ending)
            line.clear()
        line += rest


async def _report(on_progress: Progress, progress: list[Any]) -> None:
    with suppress(Exception):  # A listener that has gone away must not cost us the result.
        await on_progress(*progress)


@lru_cache(maxsize=256)
def _pinned(fingerprint: str) -> aiohttp.Fingerprint:
    """The same object each time, or no connection would be used again."""
    return aiohttp.Fingerprint(bytes.fromhex(fingerprint))
