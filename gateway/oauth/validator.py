"""Where Counterseal differs from django-oauth-toolkit's defaults at the token endpoint."""

import secrets
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import constant_time_compare, salted_hmac
from oauth2_provider.models import AccessToken, Grant, RefreshToken
from oauth2_provider.oauth2_backends import OAuthLibCore
from oauth2_provider.oauth2_validators import OAuth2Validator
from oauthlib.common import Request
from oauthlib.oauth2 import InvalidGrantError

from audit import chain, events
from gateway.identity import credentials
from gateway.identity.credentials import hashed
from gateway.identity.models import Token
from gateway.operations.control import revocation

from . import connections, resource, reuse, scopes
from .models import Connection

GRACE = timedelta(seconds=30)  # for an access token that a refresh has replaced
PARAMETERS = {
    *("client_id", "client_secret", "grant_type", "scope"),
    *("code", "code_verifier", "redirect_uri", "refresh_token", "token", "token_type_hint"),
}


def access_token(request: Request) -> str:
    return _mint(connections.ACCESS_PREFIX, request)


def refresh_token(request: Request) -> str:
    return _mint(connections.REFRESH_PREFIX, request)


def _mint(prefix: str, request: Request) -> str:
    if request.grant_type != "refresh_token":
        return prefix + secrets.token_hex(32)
    # A keyed hash of the token that it replaces, so that two refreshes that race get the same
    # answer although only hashes are stored.
    return prefix + salted_hmac(prefix, request.refresh_token, algorithm="sha256").hexdigest()


class Core(OAuthLibCore):  # type: ignore[misc]
    def extract_body(self, request: HttpRequest) -> list[tuple[str, str]]:
        # oauthlib turns every parameter into an attribute, even `user` or `scopes`.
        body = {name: request.POST[name] for name in PARAMETERS if name in request.POST}
        if "code" in body:
            body["code"] = hashed(body["code"])
        if "scope" in body:
            body["scope"] = " ".join(scopes.asked_for(body["scope"]))
        return [*body.items(), ("resource", resource.canonical())]


class Validator(OAuth2Validator):  # type: ignore[misc]
    def authenticate_client(self, request: Request) -> bool:
        if self._extract_basic_auth(request):
            return bool(self._authenticate_basic_auth(request))
        return bool(self._authenticate_request_body(request))

    def _load_application(self, client_id: str | None, request: Request) -> Any:
        printable = client_id and client_id.isprintable()
        return super()._load_application(client_id, request) if printable else None

    def _check_secret(self, provided_secret: str, stored_secret: str) -> bool:
        # Secrets are 256 random bits. A password hash would only let strangers burn our CPU.
        return constant_time_compare(provided_secret and hashed(provided_secret), stored_secret)

    def save_authorization_code(
        self, client_id: str, code: dict[str, str], request: Request
    ) -> None:
        digest = hashed(code["code"])
        self._create_authorization_code(request, {"code": digest})
        Connection.objects.create(
            token=request.lent,
            workspace_id=request.lent.workspace_id,
            application=request.client,
            code=digest,
            known_scopes=request.known_scopes,
        )

    def validate_code(self, client_id: str, code: str, client: Any, request: Request) -> bool:
        request.connection = Connection.objects.filter(code=code).first()
        return bool(request.connection and super().validate_code(client_id, code, client, request))

    def invalidate_authorization_code(self, client_id: str, code: str, request: Request) -> None:
        """Done in `_exchange`, under the lock."""

    def validate_refresh_token(self, refresh_token: str, client: Any, request: Request) -> bool:
        """Only finds the token. Whether it has been used is decided under the lock."""
        rows = RefreshToken.objects.filter(token_checksum=hashed(refresh_token), application=client)
        if found := rows.first():
            request.user, request.refresh_token_instance = found.user, found
            request.connection = Connection.objects.get(family=found.token_family)
            if request.scope in request.connection.known_scopes:
                request.scope = None
        return found is not None

    def get_original_scopes(self, refresh_token: str, request: Request) -> str:
        return " ".join(request.connection.token.classes)

    def save_bearer_token(self, token: dict[str, Any], request: Request) -> None:
        consent: Connection = request.connection
        with chain.writing(consent.workspace_id):
            caller = credentials.standing_now(consent.workspace_id, "", consent.token_id)
            if caller is None or "operator" not in caller.roles:
                granted = False
            elif request.grant_type == "refresh_token":
                granted = self._rotate(token, request)
            else:
                granted = self._exchange(token, request)
        # Raised outside the transaction, so that the answer to a reused code or token is kept.
        if not granted:
            raise InvalidGrantError(request=request)

    def revoke_token(self, token: str, token_type_hint: str, request: Request) -> None:
        """RFC 7009: the client signs out. What it has already filed is left to its approvers."""
        mine = {"token_checksum": hashed(token), "application": request.client}
        AccessToken.objects.filter(**mine).delete()
        families = RefreshToken.objects.filter(**mine).values("token_family")
        if consent := Connection.objects.filter(family__in=families).first():
            with chain.writing(consent.workspace_id):
                connections.delete_tokens([consent.token_id])
                events.record(consent.workspace_id, "oauth.signed_out", token=consent.token_id)

    def _exchange(self, token: dict[str, Any], request: Request) -> bool:
        consent = request.connection
        if not Connection.objects.filter(pk=consent.pk, exchanged=False).update(exchanged=True):
            _revoke_copied(consent)
            return False
        # The used code is kept, so that a repeat must pass the checks of client and PKCE to get
        # here. Otherwise anyone who found it in a browser's history could end the connection.
        Grant.objects.filter(code=request.code).update(expires=_idle_limit())
        self._issue(token, request)
        return True

    def _rotate(self, token: dict[str, Any], request: Request) -> bool:
        now = timezone.now()
        used = RefreshToken.objects.filter(pk=request.refresh_token_instance.pk).first()
        if used is None:
            return False
        if used.revoked is None:
            RefreshToken.objects.filter(pk=used.pk).update(revoked=now, access_token=None)
            # Calls that are already on their way may still land.
            previous = AccessToken.objects.filter(pk=used.access_token_id, expires__gt=now + GRACE)
            previous.update(expires=now + GRACE)
            self._issue(token, request)
            return True
        if now - used.revoked > timedelta(seconds=settings.OAUTH.oauth_refresh_grace_seconds):
            reuse.end_tokens(request.connection)
            return False
        issued = AccessToken.objects.filter(
            token_checksum=hashed(token["access_token"]), refresh_token__isnull=False
        ).first()
        if issued:
            token.update(scope=issued.scope, expires_in=int((issued.expires - now).total_seconds()))
        return issued is not None

    def _issue(self, token: dict[str, Any], request: Request) -> None:
        consent, now = request.connection, timezone.now()
        request.resource = [resource.canonical()]
        expires = now + timedelta(seconds=token["expires_in"])
        access = self._create_access_token(expires, request, token)
        family = RefreshToken(token_family=consent.family)
        self._create_refresh_token(request, token["refresh_token"], access, family)
        consent.access_tokens.add(access)
        Token.objects.filter(pk=consent.token_id).update(expires_at=_idle_limit())


def _idle_limit() -> datetime:
    return timezone.now() + timedelta(days=settings.OAUTH.oauth_idle_days)


def _revoke_copied(consent: Connection) -> None:
    """Two parties hold one code, and nobody can say which is the thief."""
    events.record(consent.workspace_id, "oauth.code_reused", token=consent.token_id)
    revocation.revoke(consent.workspace_id, "token", consent.token_id, actor="system")
