"""Access tokens for a mail server, got as a target's are, and kept while they last."""

import asyncio
import threading
from functools import lru_cache
from typing import Any

from gateway.config.auth import Auth, ClientCredentials
from gateway.connectors.base import NotSent
from gateway.connectors.identities import Headers, Identity
from gateway.connectors.masking import Masker
from gateway.outbound import guard
from gateway.outbound.client import Client, Response

from . import credentials
from .errors import Undelivered

TIMEOUT_SECONDS = 10


class _Unpooled(Client):
    """Mail is sent from threads, so each request has an event loop, and a client, of its own."""

    def __init__(self, allow: guard.Allowed, setting: str) -> None:
        super().__init__(allow, setting)
        self._options = allow, setting

    async def request(self, method: str, url: str, *, timeout: float, **options: Any) -> Response:
        client = Client(*self._options)
        try:
            return await client.request(method, url, timeout=timeout, **options)
        finally:
            await client.close()


class Tokens:
    def __init__(self, grant: str, secret: str, allow: guard.Allowed, setting: str) -> None:
        auth = Auth(client_credentials=ClientCredentials.model_validate_json(grant))
        client = _Unpooled(allow, setting)
        self._identity = Identity(auth, lambda _: secret, Masker([secret]), client)
        self._headers: Headers = {}
        self._lock = threading.Lock()

    def bearer(self) -> str:
        """`Bearer` and the token."""
        with self._lock:
            try:
                self._headers = asyncio.run(self._identity.headers(TIMEOUT_SECONDS))
            except NotSent as error:
                raise Undelivered(str(error)) from None
            return self._headers["Authorization"]

    def refused(self) -> None:
        """The next message gets a new token."""
        self._identity.refused(self._headers)


# The secret is part of the key, so that a new one is used at once.
_kept = lru_cache(maxsize=64)(Tokens)


def of(workspace: str, grant: ClientCredentials, allow: guard.Allowed, setting: str) -> Tokens:
    secret = credentials.reveal(workspace, grant.client_secret.secret)
    return _kept(grant.model_dump_json(), secret, tuple(allow), setting)
