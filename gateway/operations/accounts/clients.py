"""Which client we are at a provider: a configured one, our own document, or a registered one."""

import time
from dataclasses import asdict

from django.conf import settings

from approvals.types import Json
from audit import chain
from gateway.catalog import pins
from gateway.config.auth import OAuth
from gateway.connectors.access import Access
from gateway.connectors.base import Endpoint
from gateway.connectors.oauth import registration
from gateway.connectors.oauth.provider import Client, Provider, ProviderError
from gateway.vault.models import Registration

# A registration whose secret expires sooner is not given to a new connection.
SHORTEST_LIFE_SECONDS = 3600


def redirect_uri(target: str) -> str:
    """Each target has its own, so that no provider's answer can pass for another's."""
    return f"{settings.PUBLIC_URL}/connections/{target}/callback/"


def document(target: str) -> Json:
    address = f"{settings.PUBLIC_URL}/connections/{target}/client.json"
    return {"client_id": address, **registration.description(redirect_uri(target))}


def choose(
    endpoint: Endpoint, oauth: OAuth, provider: Provider, *, afresh: bool
) -> tuple[Client, str]:
    """With the key of its registration, if we made that. Raises ProviderError or NotSent."""
    if oauth.client_id:
        _require_same_issuer(endpoint, oauth, provider)
        return _configured(endpoint, oauth, provider), ""
    if _reads_our_document(provider):
        return Client(document(endpoint.name)["client_id"]), ""
    require_obtainable(endpoint.name, oauth, provider)
    redirect = redirect_uri(endpoint.name)
    key = pins.hash_of([endpoint.workspace, provider.name, redirect])
    known = Registration.objects.filter(pk=key).first()
    if known and not afresh and _still_serves(known.details, provider):
        return Client(**known.details["client"]), key
    client = registration.register(endpoint, provider, redirect)
    _save(endpoint, key, {"client": asdict(client), "scopes": provider.scopes})
    return client, key


def require_obtainable(target: str, oauth: OAuth, provider: Provider) -> None:
    if not (oauth.client_id or provider.registration_url or _reads_our_document(provider)):
        raise ProviderError(
            f"{provider.name} lets no client register itself. An admin must register one there, "
            f"with the redirect address {redirect_uri(target)}, and put its id in the target's "
            "settings."
        )


def _reads_our_document(provider: Provider) -> bool:
    return provider.takes_client_documents and settings.PUBLIC_URL.startswith("https:")


def _configured(endpoint: Endpoint, oauth: OAuth, provider: Provider) -> Client:
    assert oauth.client_id
    if oauth.client_secret is None:
        return Client(oauth.client_id)
    in_body = oauth.send == "body" if oauth.send else "client_secret_post" in provider.auth_methods
    secret = Access(endpoint).reveal(oauth.client_secret).strip()
    return Client(
        oauth.client_id, secret, "client_secret_post" if in_body else "client_secret_basic"
    )


def _require_same_issuer(endpoint: Endpoint, oauth: OAuth, provider: Provider) -> None:
    """A target must not be able to send our client's secret elsewhere. An admin may."""
    key = pins.hash_of([endpoint.workspace, endpoint.name, "configured", oauth.client_id])
    known = Registration.objects.filter(pk=key).first()
    if known and known.details["issuer"] == provider.name:
        return
    if known and not (oauth.issuer or oauth.token_url):
        raise ProviderError(
            f"The target now names {provider.name} as its authorization server, and its client "
            f"belongs to {known.details['issuer']}. If that is right, an admin gives it a new "
            "client_id, or names the new issuer in its settings."
        )
    _save(endpoint, key, {"issuer": provider.name})


def _still_serves(details: Json, provider: Provider) -> bool:
    expires_at = details["client"]["expires_at"]
    lasts = not expires_at or expires_at > time.time() + SHORTEST_LIFE_SECONDS
    return lasts and set(provider.scopes) <= set(details["scopes"])


def _save(endpoint: Endpoint, key: str, details: Json) -> None:
    row = Registration(id=key, workspace=endpoint.workspace)
    row.details = details
    with chain.writing(endpoint.workspace):
        row.save()
