"""Where notifications go."""

import re
from datetime import timedelta
from typing import Annotated, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import Field, StrictInt, field_validator, model_validator

from .auth import ClientCredentials
from .fields import Duration, SecretRef, Section, check_url
from .targets import Network

Topic = Literal["request", "reminder", "outcome", "mismatch", "unknown", "suspended"]

_COMMON = {"kind", "events", "operations", "digest", "network"}
_REQUIRED = {"email": {"host", "sender"}, "slack": {"url"}, "webhook": {"url", "signing_key"}}
_OPTIONAL = {"email": {"port", "security", "username", "password", "oauth"}}
_ADDRESS = r"[A-Za-z0-9._+-]+@[A-Za-z0-9.-]+"


class Channel(Section):
    kind: Literal["email", "slack", "webhook"]
    events: list[Topic] = Field(default=list(get_args(Topic)), min_length=1)
    operations: Literal["all", "routed"] | None = None
    digest: Duration | None = None
    network: Network = Network()

    url: str | SecretRef | None = None
    signing_key: SecretRef | None = None

    host: str | None = None
    port: Annotated[StrictInt, Field(ge=1, le=65535)] | None = None
    security: Literal["starttls", "tls", "none"] = "starttls"
    username: str | None = None
    password: SecretRef | None = None
    oauth: ClientCredentials | None = None
    sender: str | None = Field(default=None, alias="from")

    @property
    def takes_all(self) -> bool:
        """E-mail reaches only the people concerned. A shared room must be chosen by a rule."""
        return self.operations == "all" if self.operations else self.kind == "email"

    @property
    def quiet_period(self) -> timedelta:
        if self.digest is not None:
            return self.digest
        return timedelta() if self.kind == "webhook" else timedelta(minutes=1)

    @field_validator("url")
    @classmethod
    def _url(cls, url: str | SecretRef | None) -> str | SecretRef | None:
        return check_url(url) if isinstance(url, str) else url

    @field_validator("host")
    @classmethod
    def _host(cls, host: str | None) -> str | None:
        if host and (not re.fullmatch(r"[A-Za-z0-9._:-]{1,253}", host) or host.count(":") == 1):
            raise ValueError("must be a name or an address alone; the port goes under `port`")
        return host

    @field_validator("oauth")
    @classmethod
    def _over_tls(cls, grant: ClientCredentials | None) -> ClientCredentials | None:
        parts = urlsplit(grant.token_url if grant else "")
        if parts.scheme == "http" and parts.hostname not in ("localhost", "127.0.0.1", "::1"):
            raise ValueError("a client secret is not sent in the clear; give an https:// address")
        return grant

    @field_validator("sender")
    @classmethod
    def _sender(cls, sender: str | None) -> str | None:
        if sender and not re.fullmatch(rf"{_ADDRESS}|[\w -]{{1,80}} <{_ADDRESS}>", sender):
            raise ValueError("must be like approvals@example.com or Name <approvals@example.com>")
        return sender

    @model_validator(mode="after")
    def _keys_fit_the_kind(self) -> Self:
        known = _COMMON | _REQUIRED[self.kind] | _OPTIONAL.get(self.kind, set())
        if misplaced := self.model_fields_set - known:
            raise ValueError(f"{_key(misplaced)} has no meaning for a channel of kind {self.kind}")
        if missing := {name for name in _REQUIRED[self.kind] if not getattr(self, name)}:
            raise ValueError(f"{_key(missing)} is missing")
        if isinstance(self.url, str) and self.kind == "slack":
            raise ValueError("a Slack address is a credential; write `url: {secret: NAME}`")
        if self.oauth and (self.password or not self.username):
            raise ValueError("with `oauth`, give the mailbox as `username`, and no password")
        if self.oauth and self.security == "none":
            raise ValueError("a token is not sent in the clear; use starttls or tls")
        if not self.oauth and bool(self.username) != bool(self.password):
            raise ValueError("give both username and password, or neither")
        if self.password and self.security == "none":
            raise ValueError("a password is not sent in the clear; use starttls or tls")
        if self.quiet_period > timedelta(hours=12):
            raise ValueError("digest is at most 12h")
        return self


def _key(names: set[str]) -> str:
    return f"`{Channel.model_fields[min(names)].alias or min(names)}`"
