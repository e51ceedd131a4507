"""Turns a target's `auth` into request headers, fetching and renewing short-lived tokens."""

import asyncio
import base64
import json
import re
import time
from collections.abc import Callable
from urllib.parse import quote_plus, urlencode

from gateway.config.auth import Auth, ClientCredentials, GoogleServiceAccount
from gateway.config.fields import SecretRef
from gateway.outbound.client import Client, Response
from gateway.outbound.errors import OutboundError

from .base import NotSent
from .masking import Masker

Headers = dict[str, str]

GOOGLE_TOKENS = "https://oauth2.googleapis.com/token"
ASSUMED_LIFETIME = 300.0  # when the token endpoint names none
RENEW_EARLY = 60.0


class Identity:
    def __init__(
        self, auth: Auth, reveal: Callable[[SecretRef], str], mask: Masker, client: Client
    ) -> None:
        self._auth = auth
        self._reveal = reveal
        self._mask = mask
        self._client = client
        self._headers: Headers = {}
        self._good_until = -float("inf")
        self._renewing = asyncio.Lock()

    async def headers(self, timeout: float) -> Headers:
        """Raises NotSent: without its credential, a request to the target does not leave."""
        if time.monotonic() >= self._good_until:
            try:
                async with asyncio.timeout(timeout), self._renewing:
                    if time.monotonic() >= self._good_until:
                        started = time.monotonic()
                        self._headers, lifetime = await self._obtain(timeout)
                        self._good_until = started + lifetime - min(RENEW_EARLY, lifetime / 2)
            except TimeoutError:
                raise NotSent("The token endpoint did not answer in time.") from None
        return self._headers

    def refused(self, headers: Headers) -> bool:
        """The target answered 401 to these. Says whether asking again gives other ones."""
        if not (self._auth.client_credentials or self._auth.google_service_account):
            return False
        if headers is self._headers:
            self._good_until = -float("inf")
        return True

    async def _obtain(self, timeout: float) -> tuple[Headers, float]:
        auth, forever = self._auth, float("inf")
        if auth.bearer:
            return {"Authorization": f"Bearer {self._reveal(auth.bearer).strip()}"}, forever
        if auth.header:
            value = auth.header.prefix + self._reveal(auth.header.value).strip()
            return {auth.header.name: value}, forever
        if auth.basic:
            return self._basic(auth.basic.username, self._reveal(auth.basic.password)), forever
        if auth.client_credentials:
            url, form, headers = self._client_credentials(auth.client_credentials)
        else:
            assert auth.google_service_account
            url, form, headers = self._google(auth.google_service_account)
        try:
            response = await self._client.request(
                "POST",
                url,
                headers={
                    "Content-Type": "application/x-www-form-urlencoded",
                    "Accept": "application/json",
                    **headers,
                },
                body=urlencode(form).encode(),
                timeout=timeout,
            )
        except OutboundError as error:
            raise NotSent(self._mask.message(f"Cannot get a token. {error}")) from None
        return self._token(response)

    def _basic(self, username: str, password: str) -> Headers:
        pair = base64.b64encode(f"{username}:{password}".encode()).decode()
        self._mask.learn(pair)
        return {"Authorization": f"Basic {pair}"}

    def _client_credentials(self, grant: ClientCredentials) -> tuple[str, Headers, Headers]:
        secret = self._reveal(grant.client_secret)
        optional = {
            "scope": " ".join(grant.scopes),
            "audience": grant.audience,
            "resource": grant.resource,
        }
        form = {"grant_type": "client_credentials"} | {k: v for k, v in optional.items() if v}
        if grant.send == "body":
            form |= {"client_id": grant.client_id, "client_secret": secret}
            return grant.token_url, form, {}
        return grant.token_url, form, self._basic(quote_plus(grant.client_id), quote_plus(secret))

    def _google(self, account: GoogleServiceAccount) -> tuple[str, Headers, Headers]:
        import jwt  # slow to load, and seldom needed

        now = int(time.time())
        try:
            key = json.loads(self._reveal(account.key).lstrip("\ufeff"))
            url = account.token_url or str(key.get("token_uri") or GOOGLE_TOKENS)
            claims = {
                "iss": key["client_email"],
                "scope": " ".join(account.scopes),
                "aud": url,
                "iat": now,
                "exp": now + 3600,
            } | ({"sub": account.subject} if account.subject else {})
            key_id = {"kid": key["private_key_id"]} if key.get("private_key_id") else None
            assertion = jwt.encode(claims, key["private_key"], algorithm="RS256", headers=key_id)
        except (ValueError, TypeError, KeyError, AttributeError, jwt.PyJWTError):
            raise NotSent(
                f"The secret {account.key.secret} is not a service account's JSON key file."
            ) from None
        self._mask.learn(assertion)
        grant = "urn:ietf:params:oauth:grant-type:jwt-bearer"
        return url, {"grant_type": grant, "assertion": assertion}, {}

    def _token(self, response: Response) -> tuple[Headers, float]:
        try:
            reply = dict(json.loads(response.body))
        except (ValueError, TypeError, RecursionError):
            reply = {}
        token = reply.get("access_token")
        if response.status != 200 or not isinstance(token, str) or not token:
            # Only the standard's code: a description is free text, and could quote anything.
            code = str(reply.get("error"))
            detail = f", {code}" if re.fullmatch("[a-z_]{5,40}", code) else ""
            message = f"The token endpoint gave no token (HTTP {response.status}{detail})."
            raise NotSent(self._mask.message(message))
        self._mask.learn(token)
        try:
            lifetime = float(reply["expires_in"])
        except (KeyError, TypeError, ValueError, OverflowError):
            lifetime = ASSUMED_LIFETIME
        return {"Authorization": f"Bearer {token}"}, lifetime if lifetime >= 0 else 0
