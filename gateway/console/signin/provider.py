"""The company's OIDC provider, through django-allauth's client. Imported only when it is used."""

import secrets
from typing import Any

import jwt
from allauth.socialaccount.internal import jwtkit
from allauth.socialaccount.models import SocialApp
from allauth.socialaccount.providers.oauth2.client import OAuth2Error
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from requests import RequestException

from gateway.identity.errors import Mistake
from gateway.oauth import company_claims, company_tokens

# What a provider that is down, or that answers nonsense, makes allauth raise.
FAULTS = (
    OAuth2Error,
    jwt.PyJWTError,
    RequestException,
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
)
# Naming any age obliges the provider to say when the person last proved themselves.
MAX_AGE = 30 * 86400


class Client(OpenIDConnectOAuth2Adapter):  # type: ignore[misc]
    def get_provider(self) -> "Provider":
        return Provider(self.request)

    def get_callback_url(self, request: HttpRequest, app: SocialApp) -> str:
        return settings.PUBLIC_URL + reverse("sso_callback")

    @property
    def openid_config(self) -> dict[str, Any]:
        config: dict[str, Any] = super().openid_config
        if config["issuer"] != settings.SIGNIN.oidc_issuer:
            raise ValueError(f"it calls itself {config['issuer']!r}, not COUNTERSEAL_OIDC_ISSUER")
        return config


class Provider(OpenIDConnectProvider):  # type: ignore[misc]
    oauth2_adapter_class = Client

    def __init__(self, request: HttpRequest) -> None:
        options = settings.SIGNIN
        app = SocialApp(
            provider="openid_connect",
            client_id=options.oidc_client_id,
            secret=options.oidc_client_secret.get_secret_value(),
            settings={
                "server_url": options.oidc_issuer.rstrip("/"),
                "scope": ["openid", *options.oidc_scopes.split()],
                "oauth_pkce_enabled": True,
            },
        )
        super().__init__(request, app)

    def leave(self, *, afresh: bool, state: dict[str, Any]) -> HttpResponse:
        nonce = secrets.token_urlsafe()
        demand = {"prompt": "login", "max_age": 0} if afresh else {"max_age": MAX_AGE}
        try:
            response: HttpResponse = self.redirect(
                self.request,
                "login",
                data={**state, "nonce": nonce},
                auth_params={"nonce": nonce, **demand},
            )
        except FAULTS as error:
            raise Mistake("The sign-in provider could not be reached.") from error
        return response

    def come_back(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The verified claims, and the state that was given to `leave`."""
        query = self.request.GET
        try:
            state = self.unstash_redirect_state(self.request, query.get("state", ""))
        except PermissionDenied:
            raise Mistake("This sign-in has expired, or began in another browser.") from None
        if "code" not in query:
            raise Mistake("The provider did not sign you in.")
        try:
            return self._claims(query["code"], state), state["data"]
        except FAULTS as error:
            raise Mistake("The provider's answer could not be verified.") from error

    def _claims(self, code: str, state: dict[str, Any]) -> dict[str, Any]:
        client = self.get_oauth2_adapter(self.request)
        tokens = client.get_client(self.request, self.app).get_access_token(
            code, pkce_code_verifier=state["pkce_code_verifier"]
        )
        claims = self._verified(tokens["id_token"], client.openid_config["jwks_uri"])
        if claims.get("nonce") != state["data"]["nonce"] or "exp" not in claims:
            raise ValueError("the ID token has no expiry, or belongs to another sign-in")
        if not (0 < len(claims["sub"]) <= 191 and claims["sub"].isprintable()):
            raise ValueError("the subject is not printable text of at most 191 characters")
        known = {settings.SIGNIN.oidc_groups_claim, "preferred_username"} <= claims.keys()
        if (known and "email" in claims) or "userinfo_endpoint" not in client.openid_config:
            return claims
        try:
            profile = client._fetch_user_info(tokens["access_token"])
            if profile["sub"] != claims["sub"]:
                raise ValueError("the profile is of another subject than the ID token")
        except FAULTS:
            # An address can wait for the next sign-in, and missing groups have a better message.
            if known or company_claims.groups_left_out(claims):
                return claims
            raise
        return {**profile, **claims}

    def _verified(self, id_token: str, keys_url: str) -> dict[str, Any]:
        """allauth would take the token on trust, and its own check allows for no clock skew."""
        _, key = jwtkit.fetch_key(id_token, keys_url, jwtkit.lookup_kid_jwk)
        claims = jwt.decode(
            id_token,
            key,
            algorithms=company_tokens.ALGORITHMS,
            issuer=[settings.SIGNIN.oidc_issuer],
            audience=self.app.client_id,
            leeway=settings.SIGNIN.clock_skew_seconds,
        )
        jwtkit.verify_jti(claims)
        return claims
