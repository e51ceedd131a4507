"""What every connector needs: a target's secrets, their mask, and authenticated HTTP."""

import ssl
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import cast

from django.core.exceptions import ImproperlyConfigured
from yarl import URL

from gateway.config.auth import Auth
from gateway.config.fields import SecretRef
from gateway.outbound import tls
from gateway.outbound.client import Client, Response, Stream, origin, tls_context
from gateway.outbound.errors import NotDelivered, OutboundError, TooLarge

from .base import Ambiguous, Endpoint, NotSent, Oversized, TargetError, Unauthorized
from .connected import Bearer, ConnectedAccount
from .identities import Identity
from .masking import Masker

_SIGN_IN = (
    "If people sign in to it, give it `auth: {oauth: {per: operator}}`, and connect an account."
)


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
        self.mask = Masker(
            self._secrets.values(), strip_escapes=settings.strip_escapes, attested=settings.attest
        )
        self._contexts: dict[bool, ssl.SSLContext] = {}
        setting = f"targets.{endpoint.name}.network.allow"
        self.client = Client(settings.network.allow, setting, self._tls)
        self._writer, reader = (
            self._identity(auth) if auth else None for auth in (settings.auth, settings.read_auth)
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
                async with self.client.stream(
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
                    challenge = stream.headers.get("WWW-Authenticate", "")
                    if stream.status == 403 and isinstance(identity, ConnectedAccount):
                        await identity.forbidden(cast(Bearer, credential), challenge)
                    if stream.status != 401:
                        yield stream
                        return
                # A 401 says that nothing ran. The token is renewed either way, but whether a
                # write goes out again is for its operation to decide, and to record.
                if isinstance(identity, ConnectedAccount):
                    await identity.refused(cast(Bearer, credential), again=last_try)
                    renewed = True
                else:
                    renewed = bool(identity and identity.refused(credential))
                if not renewed or last_try or not repeatable:
                    raise self._unauthorized(challenge, identified=identity is not None)
        except OutboundError as error:
            raise self.failure(error) from None

    def failure(self, error: OutboundError) -> TargetError:
        if isinstance(error, TooLarge):
            return Oversized(str(error))
        kind = NotSent if isinstance(error, NotDelivered) else Ambiguous
        return kind(self.mask.message(str(error)))

    async def close(self) -> None:
        await self.client.close()

    def _identity(self, auth: Auth) -> Identity | ConnectedAccount:
        if auth.oauth:
            return ConnectedAccount(self.endpoint, self.mask)
        return Identity(auth, self.reveal, self.mask, self.client)

    def _unauthorized(self, challenge: str, *, identified: bool) -> Unauthorized:
        if identified:
            return Unauthorized("The target refused our credential (HTTP 401).")
        settings = self.endpoint.settings
        may_sign_in = settings.kind == "mcp" or "resource_metadata" in challenge
        advice = f" {_SIGN_IN}" if may_sign_in and not settings.auth else ""
        return Unauthorized(f"The target wants a credential (HTTP 401).{advice}")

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
