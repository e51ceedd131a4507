"""A system behind the gateway."""

from datetime import timedelta
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, IPvAnyNetwork, field_validator, model_validator

from gateway import packs

from .auth import Auth
from .contracts import Contract
from .fields import Period, SecretRef, Section


class Network(Section):
    allow: list[IPvAnyNetwork] = []


class Target(Section):
    kind: Literal["mcp", "http"]
    command: list[str] | None = Field(default=None, min_length=1)
    env: dict[str, str | SecretRef] = {}
    url: str | None = None
    auth: Auth | None = None
    read_auth: Auth | None = None
    network: Network = Network()
    timeout: Period = timedelta(seconds=30)
    prefix: str | None = Field(default=None, pattern=r"^[A-Za-z0-9_-]{0,32}$")
    pack: str | None = None
    tools: dict[str, Contract] = {}
    openapi: str | None = None
    raw: bool = False

    @field_validator("pack")
    @classmethod
    def _known_pack(cls, name: str | None) -> str | None:
        if name is not None and name not in packs.names():
            raise ValueError(f"no pack is named {name!r}; there are {', '.join(packs.names())}")
        return name

    @field_validator("url")
    @classmethod
    def _plain_url(cls, url: str | None) -> str | None:
        parts = urlsplit(url or "")
        if url is not None and (parts.scheme not in ("http", "https") or not parts.hostname):
            raise ValueError("must be an http:// or https:// address")
        if parts.username or parts.password:
            raise ValueError("must not hold credentials; use auth with a secret")
        return url

    @model_validator(mode="after")
    def _keys_fit_the_kind(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise ValueError("give exactly one of command and url")
        unused = {"auth", "read_auth", "network"} if self.command else {"env"}
        unused |= {"openapi", "raw"} if self.kind == "mcp" else {"command"}
        if misplaced := sorted(unused & self.model_fields_set):
            raise ValueError(f"{misplaced[0]} has no meaning for this kind of target")
        return self
