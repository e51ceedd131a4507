"""A system behind the gateway."""

import re
from datetime import timedelta
from typing import Literal, Self

from pydantic import Field, IPvAnyNetwork, model_validator

from gateway import packs

from . import placeholders as placeholder_texts
from .apis import Api
from .auth import Auth
from .clusters import Cluster
from .contracts import Contract
from .databases import Database
from .fields import Name, Period, SecretRef, Section, Url
from .tls import Tls

_ONLY_HTTP = set(Api.model_fields) - {"headers"}
_NEEDS_A_DOCUMENT = {"operations", "path_slashes", "encoded_slashes", "volatile"}
_ONLY_MCP = {"command", "protocol", "relay", "stateful", "cwd", "placeholders"}
_ONLY_STATEFUL = {"max_sessions", "session_idle"}
_ONLY_MCP |= _ONLY_STATEFUL
_ONLY_DATABASE = set(Database.model_fields)
_ONLY_CLUSTER = set(Cluster.model_fields)
_FOR_EVERY_KIND = {"kind", "network", "timeout", "prefix", "tools", "strip_escapes"}
_FOR_EVERY_KIND |= {"drop_arguments"}
# A database or a cluster itself says what a call touches and does.
_TARGET_TELLS = {"resource", "observe", "confirm", "expect", "failed_when", "undo", "idempotency"}
_TARGET_TELLS |= {"pin", "retry_when", "rehearse"}
_PROTOCOLS = re.compile(r"mcp-|(accept|last-event-id)$", re.IGNORECASE)


class Network(Section):
    allow: list[IPvAnyNetwork] = []


class Target(Api, Cluster, Database):
    kind: Literal["mcp", "http", "postgresql", "kubernetes"]
    command: list[str] | None = Field(default=None, min_length=1)
    env: dict[str, str | SecretRef] = {}
    # Laid over `env` for a second process, which takes the reads.
    read_env: dict[str, str | SecretRef] = {}
    # The folder in which the command runs.
    cwd: str | None = Field(default=None, pattern=r"^/")
    # Secrets that stand as `{name}` inside `command`, `env` or `url`.
    placeholders: dict[Name, SecretRef] = {}
    url: Url | None = None
    auth: Auth | None = None
    read_auth: Auth | None = None
    tls: Tls | None = None
    network: Network = Network()
    timeout: Period = timedelta(seconds=30)
    prefix: str | None = Field(default=None, pattern=r"^[A-Za-z0-9_-]{0,32}$")
    pack: packs.Named | None = None
    tools: dict[str, Contract] = {}
    strip_escapes: bool = False
    protocol: Literal["auto", "handshake", "stateless"] = "auto"
    relay: list[Literal["resources", "prompts", "completion"]] = []
    # All calls of one operator and agent reach one child or session.
    stateful: bool = False
    # How many such sessions the target may have at once, and when an unused one is ended.
    max_sessions: int = Field(default=20, ge=1, le=1000)
    session_idle: Period = timedelta(minutes=30)
    # Each write carries a signed token that says who asked for it and who approved it.
    attest: bool = False
    # Arguments that a framework adds, and that are left out instead of refused.
    drop_arguments: list[str] = []

    @property
    def per_operator(self) -> bool:
        """Whether each operator is served under an account of their own."""
        return bool(self.auth and self.auth.oauth and self.auth.oauth.per == "operator")

    def prefix_for(self, name: str) -> str:
        return f"{name}_" if self.prefix is None else self.prefix

    @model_validator(mode="after")
    def _keys_fit_the_kind(self) -> Self:
        if self.kind == "postgresql":
            self._check_database()
            return self
        if self.kind == "kubernetes":
            self._refuse_all_but(_ONLY_CLUSTER, teller="cluster")
            self.check_cluster()
            return self
        if (self.command is None) == (self.url is None):
            raise ValueError("give exactly one of command and url")
        only_url = {"auth", "read_auth", "headers", "network", "tls"}
        unused = only_url if self.command else {"env", "read_env", "cwd"}
        unused |= _ONLY_DATABASE | _ONLY_CLUSTER
        self._refuse(unused | (_ONLY_HTTP if self.kind == "mcp" else _ONLY_MCP))
        env = [*self.env.values(), *self.read_env.values()]
        placeholder_texts.check(self.placeholders, self.command, env, self.url)
        if self.kind == "mcp" and (ours := [n for n in self.headers if _PROTOCOLS.match(n)]):
            raise ValueError(f"headers: {ours[0]} is set by Counterseal")
        if self.stateful and (second := sorted({"read_auth", "read_env"} & self.model_fields_set)):
            raise ValueError(
                f"{second[0]} would give reads a session of their own; stateful has one"
            )
        if not self.stateful and (idle := sorted(_ONLY_STATEFUL & self.model_fields_set)):
            raise ValueError(f"{idle[0]} has no meaning without stateful: true")
        if self.read_auth and (self.read_auth.oauth or (self.auth and self.auth.oauth)):
            raise ValueError("read_auth cannot go with oauth: reads use the account that writes")
        if self.attest and "counterseal-attestation" in map(str.lower, self.headers):
            raise ValueError("headers: Counterseal-Attestation is set by Counterseal")
        if self.tls and not (self.url or "").lower().startswith("https:"):
            raise ValueError("tls needs a url that starts with https://")
        if self.pack and self.kind not in _kinds_for(self.pack):
            raise ValueError(f"the pack {self.pack} is not for a target of kind {self.kind}")
        if self.kind == "http":
            self._check_http()
        return self

    def _refuse(self, unused: set[str]) -> None:
        if misplaced := sorted(unused & self.model_fields_set):
            raise ValueError(f"{misplaced[0]} has no meaning for this kind of target")

    def _refuse_all_but(self, own: set[str], *, teller: str) -> None:
        self._refuse(set(Target.model_fields) - own - _FOR_EVERY_KIND)
        for name, contract in self.tools.items():
            if idle := sorted(_TARGET_TELLS & contract.declared().keys()):
                raise ValueError(f"tools.{name}.{idle[0]} has no meaning: the {teller} tells that")

    def _check_database(self) -> None:
        self._refuse_all_but(_ONLY_DATABASE, teller="database")
        if self.dsn is None:
            raise ValueError("a postgresql target needs dsn: {secret: NAME}")
        for name, contract in self.tools.items():
            classes = ("write", "operate", "destructive") if name == "execute" else ("read",)
            if contract.declared().get("class", classes[0]) not in classes:
                raise ValueError(f"the class of {name} must be {' or '.join(classes)}")

    def _check_http(self) -> None:
        if any(mark in (self.url or "") for mark in "?#"):
            raise ValueError("url must hold no query or fragment")
        if self.openapi or (self.pack and (packs.fault(self.pack) or _describes_an_api(self.pack))):
            return
        if not self.raw:
            raise ValueError("an http target needs openapi, or raw: true")
        if idle := sorted(_NEEDS_A_DOCUMENT & self.model_fields_set):
            raise ValueError(f"{idle[0]} has no meaning without openapi")


def _kinds_for(pack: packs.Named) -> tuple[str, ...]:
    if _describes_an_api(pack):
        return ("http",)
    # One's own may leave the description to the target.
    return ("mcp",) if pack in packs.names() else ("mcp", "http")


def _describes_an_api(pack: packs.Named) -> bool:
    return any(hasattr(packs.module(pack), name) for name in ("OPENAPI", "OPENAPI_AT"))
