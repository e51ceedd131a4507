"""The service identity under which a target is reached."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from .fields import SecretRef, Section, Url

_FRAMING = {"connection", "content-length", "content-type", "host", "transfer-encoding"}
_OF_THE_FLOW = {"client_id", "redirect_uri", "resource", "response_type", "response_mode", "scope"}
_OF_THE_FLOW |= {"code_challenge", "code_challenge_method", "state"}


def _header_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+", name):
        raise ValueError(f"{name!r} is not a header name")
    if name.lower() in _FRAMING:
        raise ValueError(f"{name} cannot carry a credential")
    return name


class Header(Section):
    name: Annotated[str, AfterValidator(_header_name)]
    value: SecretRef
    prefix: str = Field(default="", pattern=r"^[ -~]*$")


class Basic(Section):
    username: str = Field(pattern=r"^[^:]*$")
    password: SecretRef


class ClientCredentials(Section):
    token_url: Url
    client_id: str = Field(min_length=1)
    client_secret: SecretRef
    scopes: list[str] = []
    audience: str | None = None
    resource: str | None = None
    send: Literal["basic", "body"] = "basic"


class GoogleServiceAccount(Section):
    key: SecretRef  # the JSON key file
    scopes: list[str] = Field(min_length=1)
    subject: str | None = None
    token_url: Url | None = None


class OAuth(Section):
    """An account that a person connects in the browser."""

    per: Literal["operator", "workspace"]
    # A client that was registered beforehand.
    client_id: str | None = Field(default=None, min_length=1)
    client_secret: SecretRef | None = None
    send: Literal["basic", "body"] | None = None
    scopes: list[Annotated[str, Field(pattern=r"^[!#-\[\]-~]+$")]] = []
    issuer: Url | None = None
    resource: str | None = None
    # For a provider that cannot be discovered.
    authorization_url: Url | None = None
    token_url: Url | None = None
    revocation_url: Url | None = None
    userinfo_url: Url | None = None
    # Added to the address to which the browser is sent, such as Google's `access_type`.
    parameters: dict[str, str] = {}

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.authorization_url is None) != (self.token_url is None):
            raise ValueError("give both authorization_url and token_url, or neither")
        for key in ("client_secret", "token_url"):
            if getattr(self, key) and not self.client_id:
                raise ValueError(f"{key} needs client_id")
        if ours := sorted(_OF_THE_FLOW & self.parameters.keys()):
            raise ValueError(f"parameters: {ours[0]} is set by Counterseal")
        return self


class Auth(Section):
    bearer: SecretRef | None = None
    header: Header | None = None
    basic: Basic | None = None
    client_credentials: ClientCredentials | None = None
    google_service_account: GoogleServiceAccount | None = None
    oauth: OAuth | None = None

    @model_validator(mode="after")
    def _one_scheme(self) -> Self:
        if sum(value is not None for _, value in self) != 1:
            raise ValueError(f"name exactly one scheme: {', '.join(type(self).model_fields)}")
        return self
