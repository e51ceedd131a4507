"""What every connector needs: a target's secrets, their mask, and authenticated HTTP."""

import ssl
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from django.core.exceptions import ImproperlyConfigured
from yarl import URL

from gateway.config.fields import SecretRef
from gateway.outbound import tls
from gateway.outbound.client import Client, Response, Stream, origin, tls_context
from gateway.outbound.errors import NotDelivered, OutboundError, TooLarge

from .base import Ambiguous, Endpoint, NotSent, Oversized, TargetError, Unauthorized
from .identities import Identity
from .masking import Masker


class Access:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        settings = endpoint.settings
        self.timeout = settings.timeout.total_seconds()
        self._secrets: dict[str, str] = {}
        self._unreadable: dict[str, str] = {}
        for name, secret in endpoint.secrets.items():
            try:
                self._secrets[name] = secret.reveal()
            except ImproperlyConfigured as error:
                self._unreadable[name] = str(error)
        self.mask = Masker(self._secrets.values(), strip_escapes=settings.strip_escapes)
        self._contexts: dict[bool, ssl.SSLContext] = {}
        setting = f"targets.{endpoint.name}.network.allow"
        self._client = Client(settings.network.allow, setting, self._tls)
        self._writer, reader = (
            Identity(auth, self.reveal, self.mask, self._client) if auth else None
            for auth in (settings.auth, settings.read_auth)
        )
        self._reader = reader or self._writer

    def reveal(self, reference: SecretRef) -> str:
        name = reference.secret
        if name not in self._secrets:
            unset = f"The secret {name} is not set. Set it with: counterseal secret set {name}"
            raise NotSent(self._unreadable.get(name, unset))
        return self._secrets[name]

    async def request(
        self,
        method: str,
        url: str,
        *,
        read_only: bool,
        headers: Mapping[str, str] | None = None,
        body: bytes | None = None,
        max_bytes: int | None = None,
        authenticated: bool = True,
        linger: float = 0,
        redirects: bool = True,
    ) -> Response:
        """Any status but 401 is returned, and the reply is not masked yet."""
        async with self.stream(
            method,
            url,
            read_only=read_only,
            repeatable=read_only,
            timeout=self.timeout,
            headers=headers,
            body=body,
            max_bytes=max_bytes or self.endpoint.result_bytes,
            authenticated=authenticated,
            linger=linger,
            redirects=redirects,
        ) as stream:
            return await stream.whole()

    @asynccontextmanager
    async def stream(
        self,
        method: str,
        url: str,
        *,
        read_only: bool,
        repeatable: bool,
        timeout: float | None,
        max_bytes: int,
        headers: Mapping[str, str] | None = None,
        body: bytes | None = None,
        authenticated: bool = True,
        linger: float = 0,
        redirects: bool = True,
    ) -> AsyncIterator[Stream]:
        """`read_only` chooses the identity; `repeatable` says that sending twice is harmless."""
        started = time.monotonic()
        try:
            identity = self._reader if read_only else self._writer
            if identity and not (authenticated and self._is_ours(url)):
                identity = None
            for last_try in (False, True):
                credential = await identity.headers(self.timeout) if identity else {}
                async with self._client.stream(
                    method,
                    url,
                    headers={**(headers or {}), **credential},
                    body=body,
                    timeout=timeout and timeout - (time.monotonic() - started),
                    max_bytes=max_bytes,
                    repeatable=repeatable,
                    linger=linger,
                    redirects=redirects,
                ) as stream:
                    if stream.status != 401:
                        yield stream
                        return
                # A 401 says that nothing ran. The token is renewed either way, but whether a
                # write goes out again is for its operation to decide, and to record.
                if not (identity and identity.refused(credential)) or last_try or not repeatable:
                    problem = "refused our credential" if identity else "wants a credential"
                    raise Unauthorized(f"The target {problem} (HTTP 401).")
        except OutboundError as error:
            raise self.failure(error) from None

    def failure(self, error: OutboundError) -> TargetError:
        if isinstance(error, TooLarge):
            return Oversized(str(error))
        kind = NotSent if isinstance(error, NotDelivered) else Ambiguous
        return kind(self.mask.message(str(error)))

    async def close(self) -> None:
        await self._client.close()

    def _tls(self, url: URL) -> ssl.SSLContext:
        """Our certificate is a credential, and is shown to the target's own address alone."""
        if (given := self.endpoint.settings.tls) is None:
            return tls_context()
        if (ours := self._is_ours(str(url))) not in self._contexts:
            parts = (given.ca, given.certificate, given.key) if ours else (given.ca,)
            texts = [self.reveal(p) if isinstance(p, SecretRef) else p for p in parts]
            self._contexts[ours] = tls.context(*texts, public=not ours)
        return self._contexts[ours]

    def _is_ours(self, url: str) -> bool:
        ours = self.endpoint.settings.url
        return url == ours or (ours is not None and origin(url) == origin(ours))
