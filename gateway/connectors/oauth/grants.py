"""Asking for a grant, and getting, renewing and revoking its tokens."""

import base64
import re
from dataclasses import dataclass, field
from urllib.parse import quote, urlencode

from gateway.outbound.client import Response

from ..base import Endpoint
from .provider import TIMEOUT, Client, Provider, json_of, refusal, request

# Long, since a provider that rotates has spent the old token whether or not we wait.
TOKEN_TIMEOUT = 30.0
LONGEST_LIFETIME = 365 * 86400.0


@dataclass(frozen=True)
class Tokens:
    access: str = field(repr=False)
    refresh: str | None = field(repr=False)
    id_token: str | None = field(repr=False)
    lifetime: float | None  # in seconds
    scopes: list[str] | None


def authorization_url(
    provider: Provider,
    client: Client,
    *,
    redirect_uri: str,
    state: str,
    challenge: str,
    more: dict[str, str],
) -> str:
    from oauthlib.common import add_params_to_uri  # slow to load, and seldom needed

    parameters = more | {
        "response_type": "code",
        "client_id": client.id,
        "redirect_uri": redirect_uri,
        "state": state,
        "code_challenge": challenge,
        "code_challenge_method": "S256",
        "scope": " ".join(provider.scopes),
        "resource": provider.resource or "",
    }
    given = [(name, value) for name, value in parameters.items() if value]
    return str(add_params_to_uri(provider.authorization_url, given))


def is_from(provider: Provider, iss: str | None) -> bool:
    """RFC 9207. Where no issuer is known, each target's own redirect address stands in."""
    if iss is None:
        return not provider.sends_iss
    return not provider.issuer or iss == provider.issuer


def exchange(
    endpoint: Endpoint,
    provider: Provider,
    client: Client,
    *,
    code: str,
    verifier: str,
    redirect_uri: str,
) -> Tokens:
    form = {"code": code, "code_verifier": verifier, "redirect_uri": redirect_uri}
    return _tokens(endpoint, provider, client, {"grant_type": "authorization_code", **form})


def refresh(endpoint: Endpoint, provider: Provider, client: Client, token: str) -> Tokens:
    form = {"grant_type": "refresh_token", "refresh_token": token}
    return _tokens(endpoint, provider, client, form)


def revoke(endpoint: Endpoint, provider: Provider, client: Client, token: str, kind: str) -> None:
    assert provider.revocation_url
    form = {"token": token, "token_type_hint": kind}
    response = post(endpoint, client, provider.revocation_url, form)
    if not 200 <= response.status < 300:
        raise refusal("The provider did not revoke the token", response)


def post(
    endpoint: Endpoint, client: Client, url: str, form: dict[str, str], timeout: float = TIMEOUT
) -> Response:
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    if client.secret and client.method == "client_secret_basic":
        pair = ":".join(quote(part, safe="") for part in (client.id, client.secret))
        headers["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
    else:
        form = form | {"client_id": client.id}
        if client.secret and client.method == "client_secret_post":
            form["client_secret"] = client.secret
    body = urlencode(form).encode()
    return request(endpoint, "POST", url, headers=headers, body=body, timeout=timeout)


def _tokens(endpoint: Endpoint, provider: Provider, client: Client, form: dict[str, str]) -> Tokens:
    """Lenient about all but the access token: refusing a rotated token would lose the grant."""
    if provider.resource:
        form = form | {"resource": provider.resource}
    response = post(endpoint, client, provider.token_url, form, TOKEN_TIMEOUT)
    reply = json_of(response)
    access, scope = _token(reply.get("access_token")), reply.get("scope")
    if response.status != 200 or access is None:
        error = refusal("The provider gave no token", response)
        if response.status >= 500 or response.status == 429:
            error.code = ""  # That is no verdict on the grant.
        raise error
    return Tokens(
        access=access,
        refresh=_token(reply.get("refresh_token")),
        id_token=_token(reply.get("id_token")),
        lifetime=_lifetime(reply.get("expires_in")),
        scopes=scope.split() if isinstance(scope, str) else None,
    )


def _token(value: object) -> str | None:
    return value if isinstance(value, str) and re.fullmatch("[ -~]+", value) else None


def _lifetime(value: object) -> float | None:
    try:
        seconds = float(str(value))
    except ValueError:
        return None
    return min(seconds, LONGEST_LIFETIME) if seconds > 0 else None
