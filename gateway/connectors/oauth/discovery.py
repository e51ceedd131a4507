"""Finding a target's authorization server, as the MCP authorization specification orders it."""

import json
from contextlib import suppress
from dataclasses import replace
from urllib.parse import urlsplit

import httpx2
from mcp.client.auth import utils
from mcp.shared.auth import OAuthMetadata, ProtectedResourceMetadata
from mcp.shared.auth_utils import check_resource_allowed, resource_url_from_server_url
from pydantic import BaseModel, ValidationError

from approvals.types import Json
from gateway.config.auth import OAuth
from gateway.config.fields import check_url
from gateway.outbound import guard
from gateway.outbound.errors import NotDelivered, Refused

from ..base import Endpoint
from .provider import Provider, ProviderError, json_of, request

_PING = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}).encode()
_MCP = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
_ENDPOINTS = ("authorization", "token", "revocation", "userinfo", "introspection", "registration")


class NothingPublished(ProviderError):
    """The target gives no sign of using OAuth."""


def find(endpoint: Endpoint, oauth: OAuth) -> Provider:
    """Raises ProviderError."""
    if oauth.authorization_url and oauth.token_url:
        ours = _canonical(endpoint) if endpoint.settings.kind == "mcp" else None
        found = Provider(
            oauth.issuer or "", oauth.authorization_url, oauth.token_url, resource=ours
        )
    else:
        found = _discover(endpoint, oauth)
    return replace(
        found,
        revocation_url=oauth.revocation_url or found.revocation_url,
        userinfo_url=oauth.userinfo_url or found.userinfo_url,
        resource=oauth.resource or found.resource,
        scopes=oauth.scopes or found.scopes,
    )


def _discover(endpoint: Endpoint, oauth: OAuth) -> Provider:
    url, challenge = _canonical(endpoint), _challenge(endpoint)
    named = utils.extract_resource_metadata_from_www_auth(challenge)
    places = utils.build_protected_resource_metadata_discovery_urls(named, url)
    resource = _first_document(endpoint, places, ProtectedResourceMetadata)
    if resource and not check_resource_allowed(url, resource["resource"]):
        raise ProviderError("The target's OAuth metadata describes another address than its own.")
    server = _server(endpoint, _issuer(resource, oauth))
    urls = {
        f"{name}_url": _checked(endpoint, str(address))
        for name in _ENDPOINTS
        if (address := server.get(f"{name}_endpoint"))
    }
    scopes = (utils.extract_scope_from_www_auth(challenge) or "").split()
    scopes = scopes or resource.get("scopes_supported") or []
    if scopes and "offline_access" in (server.get("scopes_supported") or ()):
        scopes = list(dict.fromkeys([*scopes, "offline_access"]))
    return Provider(
        issuer=server["issuer"],
        resource=resource.get("resource", url),
        scopes=scopes,
        auth_methods=server.get("token_endpoint_auth_methods_supported") or ["client_secret_basic"],
        sends_iss=server.get("authorization_response_iss_parameter_supported") is True,
        takes_client_documents=server.get("client_id_metadata_document_supported") is True,
        **urls,
    )


def _canonical(endpoint: Endpoint) -> str:
    return resource_url_from_server_url(endpoint.settings.url or "")


def _challenge(endpoint: Endpoint) -> httpx2.Response:
    """What the target tells a stranger, in the form that the SDK reads."""
    url = endpoint.settings.url or ""
    if endpoint.settings.kind == "mcp":
        answer = request(endpoint, "POST", url, headers=_MCP, body=_PING, read=False)
    else:
        answer = request(endpoint, "GET", url, read=False)
    said = answer.headers.get("WWW-Authenticate", "").encode(errors="replace")
    return httpx2.Response(answer.status, headers=[(b"WWW-Authenticate", said)])


def _issuer(resource: Json, oauth: OAuth) -> str | None:
    listed: list[str] = resource.get("authorization_servers", [])
    if oauth.issuer and listed and not any(utils.issuers_match(oauth.issuer, i) for i in listed):
        raise ProviderError(
            f"The target names {listed[0][:200]} as its authorization server, and its settings "
            f"name {oauth.issuer}."
        )
    return oauth.issuer or next(iter(listed), None)


def _server(endpoint: Endpoint, issuer: str | None) -> Json:
    """With no issuer it is the target's own origin, as in the revision of 2025-03-26."""
    url = _canonical(endpoint)
    places = utils.build_oauth_authorization_server_metadata_discovery_urls(issuer, url)
    if not (server := _first_document(endpoint, places, OAuthMetadata)):
        if issuer:
            raise ProviderError(f"{issuer[:200]} publishes no authorization server metadata.")
        raise NothingPublished(
            "The target publishes no OAuth metadata. An admin can name its authorization_url, "
            "token_url and client_id in its settings."
        )
    expected = issuer or "{}://{}".format(*urlsplit(url))
    if not utils.issuers_match(server["issuer"], expected):
        raise ProviderError(f"The metadata of {expected[:200]} names another issuer.")
    if "S256" not in (server.get("code_challenge_methods_supported") or ()):
        raise ProviderError(f"{expected[:200]} does not say that it supports PKCE with S256.")
    return server


def _first_document(endpoint: Endpoint, places: list[str], shape: type[BaseModel]) -> Json:
    """As it was written: the model would normalise an issuer, which is compared as text."""
    for place in dict.fromkeys(places):
        response = request(endpoint, "GET", _checked(endpoint, place))
        if response.status >= 500 or response.status == 429:
            raise ProviderError(f"{urlsplit(place).hostname} answered HTTP {response.status}.")
        if response.status == 200:
            with suppress(ValidationError):
                shape.model_validate(document := json_of(response))
                return document
    return {}


def _checked(endpoint: Endpoint, url: str) -> str:
    """Also where only the browser will go, and before a person consents in vain."""
    try:
        parts = urlsplit(check_url(url))
    except ValueError as error:
        raise ProviderError(f"An address in the OAuth metadata {error}.") from None
    if parts.scheme != "https" and _canonical(endpoint).startswith("https:"):
        raise ProviderError(f"The OAuth metadata names {parts.hostname} without https.")
    setting = f"targets.{endpoint.name}.network.allow"
    try:
        guard.resolve(
            parts.hostname or "", parts.port or 443, endpoint.settings.network.allow, setting
        )
    except Refused as error:
        raise ProviderError(str(error)) from None
    except NotDelivered:
        pass  # An outbound proxy may know the name. Each request is guarded anyway.
    return url
