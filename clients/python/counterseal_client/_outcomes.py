"""How a call stands, as one class for each thing that a caller must do differently."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

Json = dict[str, Any]
Executed = Literal["no", "yes", "unknown", "partly"]


@dataclass(frozen=True)
class Answered:
    """A read that needed no approval. `result` is the target's MCP result."""

    result: Json

    @property
    def is_error(self) -> bool:
        return bool(self.result.get("isError"))

    @property
    def text(self) -> str:
        blocks = self.result.get("content", ())
        return "\n".join(block["text"] for block in blocks if block["type"] == "text")

    @property
    def data(self) -> Any:
        """The structured content, if the target gives any."""
        return self.result.get("structuredContent")


@dataclass(frozen=True, kw_only=True)
class Operation:
    """The gateway's envelope. It is always one of the subclasses."""

    id: str | None  # None if the call was refused before it was filed
    status: str
    executed: Executed
    approval_url: str | None
    expires_at: datetime | None
    replayed: bool
    code: str | None
    reason: str | None
    result: Json | None  # the target's own answer
    observed: Any  # the state that was read back
    edited: Json | None  # what an approver changed
    undone: Json | None  # a person's undo that has run since
    steps: tuple["Operation", ...]  # of a plan
    envelope: Json

    def __repr__(self) -> str:
        # Without the content and the handle, since outcomes get logged.
        return f"{type(self).__name__}(id={self.id!r}, status={self.status!r}, code={self.code!r})"


class Waiting(Operation):
    """It has not ended: it waits for people or for its target, or is under way."""


class Approved(Operation):
    """Approved under `release: requester`. It runs only if the caller executes it in time."""


class Verified(Operation):
    """It ran, and the expected state was read back. An approver may have `edited` it."""


class Unverified(Operation):
    """It ran, and nothing has confirmed its effect."""


class Mismatch(Operation):
    """It ran, and the target's state is not the expected one."""


class Unknown(Operation):
    """It may have run. Do not ask for it again: the gateway, or a person, will settle it."""


class Stopped(Operation):
    """A plan that ended after some of its steps had run."""


class NotRun(Operation):
    """It ended with no effect. `status`, `code` and `reason` say why."""


Outcome = Answered | Operation

_NOT_RUN = ("denied", "rejected", "expired", "cancelled", "revoked", "stale", "failed")
_KINDS: dict[str, type[Operation]] = {
    **dict.fromkeys(("pending", "queued", "planned", "executing", "verifying"), Waiting),
    **dict.fromkeys(_NOT_RUN, NotRun),
    "approved": Approved,
    "verified": Verified,
    "unverified": Unverified,
    "mismatch": Mismatch,
    "stopped": Stopped,
}


def from_envelope(envelope: Json) -> Operation:
    # A status of a later gateway is neither a success nor a failure.
    kind = _KINDS.get(envelope["status"], Unknown)
    if kind is NotRun and envelope["executed"] != "no":
        kind = Unknown  # a refused call whose rehearsal took effect
    deadline = envelope.get("expires_at")
    return kind(
        id=envelope["operation_id"],
        status=envelope["status"],
        executed=envelope["executed"],
        approval_url=envelope.get("approval_url"),
        expires_at=datetime.fromisoformat(deadline) if deadline else None,
        replayed=bool(envelope.get("replayed")),
        code=envelope.get("code"),
        reason=envelope.get("reason"),
        result=envelope.get("result"),
        observed=envelope.get("observed"),
        edited=envelope.get("edited"),
        undone=envelope.get("undone"),
        steps=tuple(map(from_envelope, envelope.get("steps", ()))),
        envelope=envelope,
    )
