"""OAuth clients: those that register (RFC 7591), and those named by a metadata document."""

import re
import secrets
from datetime import timedelta
from typing import Any, Literal
from urllib.parse import urlsplit

from django.conf import settings
from django.utils import timezone
from oauth2_provider.models import Application
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from gateway.identity.credentials import hashed
from gateway.identity.errors import Mistake

from . import documents

MAX_BYTES = 16 * 1024
AUTH_METHODS = ["none", "client_secret_basic", "client_secret_post"]
LOOPBACK = ("localhost", "127.0.0.1", "::1")
# Narrow on purpose: with a backslash or user-info, browsers and Python find different hosts.
_WEB_ADDRESS = re.compile(
    r"https?://([A-Za-z0-9._-]+|\[[0-9A-Fa-f:]+\])(:[0-9]{1,5})?"
    r"([/?]([A-Za-z0-9._~!$&'()+,;=:@/?-]|%[0-9A-Fa-f]{2})*)?"
)


class InvalidMetadata(Mistake):
    code = "invalid_client_metadata"


class Metadata(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)

    redirect_uris: list[str] = Field(min_length=1, max_length=20)
    client_name: str = Field(default="", max_length=128)
    grant_types: list[str] = ["authorization_code"]
    auth_method: Literal["none", "client_secret_basic", "client_secret_post"] = Field(
        default="client_secret_basic", alias="token_endpoint_auth_method"
    )

    @field_validator("redirect_uris")
    @classmethod
    def _redirects(cls, uris: list[str]) -> list[str]:
        for uri in uris:
            if not may_redirect_to(uri):
                raise ValueError(
                    f"{uri[:200]!r} must be https, http on loopback, or listed in "
                    "COUNTERSEAL_OAUTH_APP_REDIRECTS, with no fragment, wildcard or user name"
                )
        return uris

    @field_validator("client_name")
    @classmethod
    def _printable(cls, name: str) -> str:
        if not name.isprintable():
            raise ValueError("must be printable text")
        return name

    @field_validator("grant_types")
    @classmethod
    def _with_a_person(cls, grants: list[str]) -> list[str]:
        # Other grants in the list are passed over: a client names all that it knows.
        if "authorization_code" not in grants:
            raise ValueError("must include authorization_code, as every token has an operator")
        return grants


def may_redirect_to(uri: str) -> bool:
    if uri in settings.OAUTH.oauth_app_redirects.split():
        return True
    return _is_web_address(uri) and (uri.startswith("https://") or is_loopback(uri))


def is_loopback(uri: str) -> bool:
    return _is_web_address(uri) and urlsplit(uri).hostname in LOOPBACK


def register(metadata: Any) -> dict[str, Any]:
    """The answer to a registration."""
    client = _read(metadata)
    secret = "" if client.auth_method == "none" else secrets.token_urlsafe(32)
    application = Application.objects.create(**_columns(client, "dcr", secret))
    return {
        **client.model_dump(by_alias=True),
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "client_id": application.client_id,
        "client_id_issued_at": int(application.created.timestamp()),
        **({"client_secret": secret, "client_secret_expires_at": 0} if secret else {}),
    }


def needs_fetching(client_id: str) -> bool:
    fresh = Application.objects.filter(client_id=client_id, cimd_expires_at__gt=timezone.now())
    return client_id.startswith("https://") and not fresh.exists()


def fetch(client_id: str) -> None:
    """Read a client's metadata document, and keep it for as long as its headers allow."""
    path = urlsplit(client_id).path if _is_web_address(client_id) else ""
    if path in ("", "/") or {".", ".."} & set(path.split("/")):
        raise InvalidMetadata("A client's address needs a plain path, such as /client.json.")
    document, max_age = documents.fetch(
        client_id, max_bytes=MAX_BYTES, allowed_by="oauth_network_allow"
    )
    if document.get("client_id") != client_id:
        raise InvalidMetadata("The client_id in the client's document is not its own address.")
    client = _read({"token_endpoint_auth_method": "none", **document})
    if client.auth_method != "none" or "client_secret" in document:
        raise InvalidMetadata("A client with a public document cannot have a secret.")
    if not client.client_name:
        raise InvalidMetadata("The client's document has no client_name.")
    expires = timezone.now() + timedelta(seconds=min(max(max_age, 60), 86400))
    columns = {**_columns(client, "cimd", ""), "cimd_expires_at": expires}
    Application.objects.update_or_create(client_id=client_id, defaults=columns)


def _is_web_address(uri: str) -> bool:
    match = _WEB_ADDRESS.fullmatch(uri)
    try:
        return bool(match and urlsplit(uri).port != 0)
    except ValueError:
        return False


def _read(metadata: Any) -> Metadata:
    if not isinstance(metadata, dict):
        raise InvalidMetadata("Client metadata must be a JSON object.")
    given = {key: value for key, value in metadata.items() if value is not None}
    # ChatGPT prefers a method that this server does not offer, and lists the others that it knows.
    others = given.get("token_endpoint_auth_methods_supported")
    unknown = given.get("token_endpoint_auth_method", "none") not in AUTH_METHODS
    if unknown and isinstance(others, list) and "none" in others:
        given["token_endpoint_auth_method"] = "none"  # noqa: S105
    try:
        return Metadata.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        field = first["loc"][0]
        refusal = InvalidMetadata(f"{field}: {first['msg'].removeprefix('Value error, ')}.")
        if field == "redirect_uris":
            refusal.code = "invalid_redirect_uri"
        raise refusal from None


def _columns(client: Metadata, source: str, secret: str) -> dict[str, Any]:
    return {
        "name": client.client_name,
        "redirect_uris": " ".join(client.redirect_uris),
        "registration_source": source,
        "authorization_grant_type": Application.GRANT_AUTHORIZATION_CODE,
        "client_type": Application.CLIENT_CONFIDENTIAL if secret else Application.CLIENT_PUBLIC,
        "client_secret": secret and hashed(secret),
        "hash_client_secret": False,
    }
