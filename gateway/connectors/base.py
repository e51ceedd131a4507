"""The interface between the gateway and any target."""

import itertools
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from approvals.types import Json
from gateway.config.auth import OAuth
from gateway.config.targets import Target
from gateway.vault.models import Secret

Progress = Callable[[float, float | None, str | None], Awaitable[None]]

TOOLS_CALL = "tools/call"

# Keys in the `_meta` of definitions that we make ourselves.
DERIVED_CONTRACT = "dev.counterseal/contract"
HTTP_BINDING = "dev.counterseal/http"
# In the `_meta` of a result from which a secret was removed.
MASKED = "dev.counterseal/masked"
# In the `_meta` of an API's answer whose `Link` header names a next page.
NEXT_PAGE = "dev.counterseal/next"

_generations = itertools.count(1)


def new_generation() -> int:
    """A number for `Connector.connect` that no connector of this process has used."""
    return next(_generations)


class TargetError(Exception):
    """The message is safe to show and to log: it holds no credential."""

    retry_after: float | None = None  # as in Result


class NotSent(TargetError):
    """The call provably never reached the target, so trying again is safe."""


class Throttled(NotSent):
    """The target answered HTTP 429, and so did nothing."""

    def __init__(self, retry_after: float) -> None:
        super().__init__("The target is limiting the rate of requests (HTTP 429).")
        self.retry_after = retry_after


class Unauthorized(NotSent):
    """The target answered HTTP 401, and so did nothing."""


class SessionExpired(NotSent):
    """The target has forgotten us, as after a restart. It may offer other definitions now."""


class SessionLost(NotSent):
    """The session of a stateful target has ended, and its state with it. That is for good."""


class NoToken(NotSent):
    """A connected account has no token that the target takes. Waiting may mend that."""


class NotConnected(NoToken):
    """Only a person can mend it, by connecting the account."""


class Ambiguous(TargetError):
    """The call may have run: a timeout, a broken connection, a 5xx, an unreadable reply."""


class Oversized(Ambiguous):
    """The reply passed a limit, and was dropped whole."""


@dataclass(frozen=True)
class Requester:
    """For whom a target is called."""

    operator: str  # a user's id
    agent: str
    session: str = ""  # for a stateful target: the id of their session
    account: str = ""  # for a target with `auth.oauth`: the id of the connected account


@dataclass(frozen=True, eq=False)
class Endpoint:
    workspace: str
    name: str
    settings: Target
    result_bytes: int
    # Every secret of the workspace, still sealed. Only connectors open them.
    secrets: Mapping[str, Secret] = field(repr=False)
    # The importer of its pinned listing, to compare like with like.
    importer: int | None = None
    pinned_tools: Sequence[Json] = field(default=(), repr=False)
    # Set only where requesters do not share a connection. Each value has a connector of its own.
    requester: Requester | None = None

    @property
    def oauth(self) -> OAuth | None:
        return self.settings.auth.oauth if self.settings.auth else None

    def used_by(self, requester: Requester | None) -> "Endpoint":
        if requester and (self.settings.stateful or requester.session):
            return replace(self, requester=requester)
        if requester and self.oauth:
            operator = requester.operator if self.settings.per_operator else ""
            return replace(self, requester=Requester(operator, "", account=requester.account))
        return self


# Each is called on the connector's loop when a target announces a change, and must not block.
ON_LIST_CHANGED: list[Callable[[Endpoint], None]] = []


@dataclass(frozen=True)
class Listing:
    """All that a target says about itself, exactly as it said it."""

    tools: list[Json]
    instructions: str = ""
    prompts: list[Json] = field(default_factory=list)
    resources: list[Json] = field(default_factory=list)
    resource_templates: list[Json] = field(default_factory=list)
    # For an `http` target: the version of our importer that derived the tools.
    importer: int = 1
    # The same answer as an earlier release read it, where that differs. A pin may be of this one.
    earlier: "Listing | None" = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class ToolCall:
    definition: Json  # the pinned one
    arguments: Json
    read_only: bool  # chooses `read_auth`
    headers: Mapping[str, str] = field(default_factory=dict)  # ours alone: a key, If-Match
    on_progress: Progress | None = None
    # Any other MCP method takes `arguments` as its parameters, and gives its own kind of body.
    method: str = TOOLS_CALL
    # Seconds beyond the target's timeout for which a call that has left is still listened to.
    linger: float = 0
    # For a read whose resources the target named: those that were granted. It touches no other.
    resources: Sequence[str] = ()
    # For an undo that is rehearsed: the effect that it is to take back.
    undoes: Json | None = field(default=None, repr=False)
    # A dry run follows no redirect, whose address may lack its switch.
    dry: bool = False
    # For a write to a target with `attest`: the claims of its token, but for the hash.
    attested: Json | None = None


@dataclass(frozen=True)
class Result:
    """An answer, with known secrets already masked."""

    body: Json  # an MCP CallToolResult, as on the wire
    status: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict)  # `etag` and `location`
    # The protocol itself says that nothing was done: a 4xx, an unknown method, invalid params.
    rejected: bool = False
    error_code: int | None = None  # when `body` stands for a JSON-RPC error
    # For HTTP 429: the seconds that the target asks us to wait, 0 if it names none.
    retry_after: float | None = None
    # The answer as it came, where a secret was masked in it. Never for showing.
    unmasked: "Result | None" = field(default=None, repr=False, compare=False)

    def stored(self) -> Json:
        """`Result(**stored)` gives it back, without what is unmasked."""
        kept = ("body", "status", "headers", "rejected", "error_code")
        return {name: getattr(self, name) for name in kept}

    @property
    def is_error(self) -> bool:
        return bool(self.body.get("isError"))

    @property
    def text(self) -> str:
        blocks = self.body.get("content") or []
        return "\n".join(block["text"] for block in blocks if block.get("type") == "text")

    def variables(self) -> Json:
        """What expressions see as `result` or `reply`."""
        text, parsed = self.text, self.body.get("structuredContent")
        if parsed is None:
            try:
                parsed = json.loads(text)
            except (ValueError, RecursionError):
                parsed = None
        return {
            "json": parsed,
            "text": text,
            "is_error": self.is_error,
            "status": self.status,
            "headers": dict(self.headers),
        }


class Connector(Protocol):
    """Every method raises only NotSent or Ambiguous, and ends within the target's timeout.

    Connecting has a timeout of its own, of at least 30 s where a process must start.
    """

    async def connect(self) -> int:
        """Be ready for a call; instant when already so.

        The number changes with each new connection and each `list_changed`: the definitions
        must then be read again before they are trusted.
        """

    async def listing(self) -> Listing: ...

    async def call(self, call: ToolCall) -> Result:
        """Send once. A connector never repeats a write that may have arrived."""

    async def close(self) -> None: ...
