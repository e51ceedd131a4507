"""How we describe ourselves to a provider: in a document of our own, or by registering."""

import json
from urllib.parse import urlsplit

from mcp.shared.auth import OAuthClientInformationFull
from pydantic import ValidationError

from approvals.types import Json

from ..base import Endpoint
from .provider import Client, Provider, ProviderError, json_of, refusal, request

# The ways of proving who we are that we can use, in the order that we prefer.
METHODS = ("client_secret_post", "client_secret_basic", "none")


def description(redirect_uri: str, method: str = "none") -> Json:
    local = urlsplit(redirect_uri).hostname in ("localhost", "127.0.0.1", "::1")
    return {
        "client_name": "Counterseal",
        "redirect_uris": [redirect_uri],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": method,
        "application_type": "native" if local else "web",
    }


def register(endpoint: Endpoint, provider: Provider, redirect_uri: str) -> Client:
    """Raises ProviderError."""
    assert provider.registration_url
    wanted = next((method for method in METHODS if method in provider.auth_methods), "none")
    asked = description(redirect_uri, wanted)
    if provider.scopes:
        asked["scope"] = " ".join(provider.scopes)
    response = request(
        endpoint,
        "POST",
        provider.registration_url,
        headers={"Content-Type": "application/json"},
        body=json.dumps(asked).encode(),
    )
    if response.status not in (200, 201):
        raise refusal(f"The provider would not register a client for {redirect_uri}", response)
    try:
        given = OAuthClientInformationFull.model_validate(json_of(response))
    except ValidationError:
        raise ProviderError("The provider's answer to our registration names no client.") from None
    method = (given.token_endpoint_auth_method or wanted) if given.client_secret else "none"
    if method not in METHODS:
        raise ProviderError("The provider wants a kind of client authentication that we lack.")
    return Client(given.client_id, given.client_secret, method, given.client_secret_expires_at or 0)
