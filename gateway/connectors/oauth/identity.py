"""Whose account a new grant is for, as far as its provider tells."""

from collections.abc import Iterator
from dataclasses import dataclass

import jwt

from approvals.types import Json
from gateway.outbound.client import Response

from ..base import Endpoint
from ..masking import Masker
from . import grants
from .grants import Tokens
from .provider import Client, Provider, json_of, refusal, request

_NAMES = ("email", "preferred_username", "username", "login", "name")
LONGEST_LABEL = 200


@dataclass(frozen=True)
class Person:
    subject: str  # the provider's lasting id
    label: str


def of(endpoint: Endpoint, provider: Provider, client: Client, tokens: Tokens) -> Person | None:
    """Raises ProviderError if the provider could tell, and is failing."""
    for claims in _sources(endpoint, provider, client, tokens):
        # `id` is what the profile route of a REST API calls it.
        subject = claims.get("sub") or claims.get("id")
        if isinstance(subject, str | int):
            label = next((claims[n] for n in _NAMES if isinstance(claims.get(n), str)), "")
            mask = Masker(filter(None, [tokens.access, tokens.refresh, client.secret]))
            return Person(str(subject), mask.message(label or str(subject), LONGEST_LABEL))
    return None


def _sources(
    endpoint: Endpoint, provider: Provider, client: Client, tokens: Tokens
) -> Iterator[Json]:
    claims = _claims(tokens.id_token)
    audience = claims.get("aud")
    for_us = client.id in (audience if isinstance(audience, list) else [audience])
    if for_us and provider.issuer in ("", claims.get("iss")):
        yield claims
    if provider.userinfo_url:
        bearer = {"Authorization": f"Bearer {tokens.access}"}
        yield _answer(request(endpoint, "GET", provider.userinfo_url, headers=bearer))
    if provider.introspection_url:
        form = {"token": tokens.access}
        told = _answer(grants.post(endpoint, client, provider.introspection_url, form))
        yield _about_a_person(told, client)
    yield _about_a_person(_claims(tokens.access), client)


def _about_a_person(claims: Json, client: Client) -> Json:
    """Of a token, `id` is its own, and `sub` may be the client."""
    return claims if claims.get("sub") not in (None, "", client.id) else {}


def _claims(token: str | None) -> Json:
    """It came straight from the token endpoint, so its signature would add nothing."""
    try:
        return jwt.decode(token or "", options={"verify_signature": False})
    except jwt.PyJWTError:
        return {}


def _answer(response: Response) -> Json:
    if response.status >= 500 or response.status == 429:
        raise refusal("The provider could not say whose account it is", response)
    return json_of(response) if response.status == 200 else {}
