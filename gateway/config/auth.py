"""The service identity under which a target is reached."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from .fields import SecretRef, Section, Url

_FRAMING = {"connection", "content-length", "content-type", "host", "transfer-encoding"}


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
