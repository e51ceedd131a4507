"""A system behind the gateway."""

from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import Field, IPvAnyNetwork, field_validator, model_validator

from gateway import packs

from .auth import Auth
from .contracts import Contract
from .databases import Database
from .fields import Period, SecretRef, Section, Url

HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9-]{1,64}$")]
HeaderValue = Annotated[str, Field(pattern=r"^[ -~]{0,1024}$", coerce_numbers_to_str=True)]

_ONLY_HTTP = {"openapi", "raw", "operations", "headers", "path_slashes", "volatile"}
_ONLY_MCP = {"command", "protocol", "relay"}
_ONLY_DATABASE = set(Database.model_fields)
_ALSO_DATABASE = {"kind", "network", "timeout", "prefix", "tools", "strip_escapes"}
# The database itself says what a statement touches and does.
_NOT_FOR_SQL = {"resource", "observe", "confirm", "expect", "failed_when", "undo", "idempotency"}
_NOT_FOR_SQL |= {"pin", "retry_when"}
_OUR_HEADERS = {"authorization", "connection", "host", "if-match", "transfer-encoding"}


class Network(Section):
    allow: list[IPvAnyNetwork] = []


class Target(Database):
    kind: Literal["mcp", "http", "postgresql"]
    command: list[str] | None = Field(default=None, min_length=1)
    env: dict[str, str | SecretRef] = {}
    # Laid over `env` for a second process, which takes the reads.
    read_env: dict[str, str | SecretRef] = {}
    url: Url | None = None
    auth: Auth | None = None
    read_auth: Auth | None = None
    network: Network = Network()
    timeout: Period = timedelta(seconds=30)
    prefix: str | None = Field(default=None, pattern=r"^[A-Za-z0-9_-]{0,32}$")
    pack: str | None = None
    tools: dict[str, Contract] = {}
    strip_escapes: bool = False
    protocol: Literal["auto", "handshake", "stateless"] = "auto"
    relay: list[Literal["resources", "prompts", "completion"]] = []
    openapi: str | None = Field(default=None, min_length=1)
    raw: bool = False
    # The operations that agents see, as globs. The others stay known to `observe` and `request`.
    operations: list[str] | None = None
    headers: dict[HeaderName, HeaderValue | SecretRef] = {}
    # Path parameters that may hold a slash, where they end the path.
    path_slashes: list[str] = []
    # Fields that change by themselves, beyond those that derived contracts recognise.
    volatile: list[str] = []

    def prefix_for(self, name: str) -> str:
        return f"{name}_" if self.prefix is None else self.prefix

    @field_validator("pack")
    @classmethod
    def _known_pack(cls, name: str | None) -> str | None:
        if name is not None and name not in packs.names():
            raise ValueError(f"no pack is named {name!r}; there are {', '.join(packs.names())}")
        return name

    @field_validator("headers")
    @classmethod
    def _not_our_headers(cls, headers: dict[str, str | SecretRef]) -> dict[str, str | SecretRef]:
        for name in headers:
            if name.lower() in _OUR_HEADERS or name.lower().startswith("content-"):
                raise ValueError(f"{name} is set by Counterseal; credentials go under auth")
        return headers

    @model_validator(mode="after")
    def _keys_fit_the_kind(self) -> Self:
        if self.kind == "postgresql":
            self._check_database()
            return self
        if (self.command is None) == (self.url is None):
            raise ValueError("give exactly one of command and url")
        unused = {"auth", "read_auth", "network"} if self.command else {"env", "read_env"}
        self._refuse(unused | _ONLY_DATABASE | (_ONLY_HTTP if self.kind == "mcp" else _ONLY_MCP))
        if self.pack and _describes_an_api(self.pack) != (self.kind == "http"):
            raise ValueError(f"the pack {self.pack} is not for a target of kind {self.kind}")
        if self.kind == "http":
            self._check_http()
        return self

    def _refuse(self, unused: set[str]) -> None:
        if misplaced := sorted(unused & self.model_fields_set):
            raise ValueError(f"{misplaced[0]} has no meaning for this kind of target")

    def _check_database(self) -> None:
        self._refuse(set(Target.model_fields) - _ONLY_DATABASE - _ALSO_DATABASE)
        if self.dsn is None:
            raise ValueError("a postgresql target needs dsn: {secret: NAME}")
        for name, contract in self.tools.items():
            declared = contract.declared()
            if idle := sorted(_NOT_FOR_SQL & declared.keys()):
                raise ValueError(f"tools.{name}.{idle[0]} has no meaning: the database tells that")
            classes = ("write", "operate", "destructive") if name == "execute" else ("read",)
            if declared.get("class", classes[0]) not in classes:
                raise ValueError(f"the class of {name} must be {' or '.join(classes)}")

    def _check_http(self) -> None:
        if any(mark in (self.url or "") for mark in "?#"):
            raise ValueError("url must hold no query or fragment")
        if self.openapi or self.pack:
            return
        if not self.raw:
            raise ValueError("an http target needs openapi, or raw: true")
        if idle := sorted({"operations", "path_slashes", "volatile"} & self.model_fields_set):
            raise ValueError(f"{idle[0]} has no meaning without openapi")


def _describes_an_api(pack: str) -> bool:
    return any(hasattr(packs.module(pack), name) for name in ("OPENAPI", "OPENAPI_AT"))
