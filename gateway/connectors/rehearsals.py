"""Two optional abilities of a connector: to rehearse a call, and to run it guarded.

They are for tools whose resources, class and effect only the target can tell. Such a tool's
definition has ASKS in its `_meta`. An *effect* is JSON in the connector's own shape: the gateway
stores it and hands it back. What people are shown of it stands under one key, TABLES or OBJECTS.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Protocol, runtime_checkable

from approvals.types import Json

from .base import DERIVED_CONTRACT, NotSent, Result, TargetError, Throttled, ToolCall

# {"reader": the tool whose grants and rules say who may read a resource}
ASKS = "dev.counterseal/asks"
# Which system the tools are for, so that a credential for another one changes the pin.
ADDRESS = "dev.counterseal/address"

# What an effect is made of. Each table has its rows. Each object has a `name`, a `title`, an
# `action`, its text `before` and `after`, `notes`, what it `holds`, and whether it was `rehearsed`.
TABLES, OBJECTS = "tables", "objects"
# In a state that was read back: how far the target has got with what follows from the change.
PROGRESS = "progress"


def definition(name: str, klass: str, description: str, schema: Json, *, reader: str) -> Json:
    """Of such a tool. It is pinned: a change here suspends every target that has one."""
    return {
        "name": name,
        "description": description,
        "inputSchema": schema,
        "annotations": {"readOnlyHint": klass == "read"},
        "_meta": {DERIVED_CONTRACT: {"class": klass, "resource": "none"}, ASKS: {"reader": reader}},
    }


class Rejected(Exception):
    """The call cannot run as it is written, and nobody need be asked.

    The message may quote what the resources in `quotes` hold. `plain` quotes nothing.
    """

    # It is about rows of another table, which an earlier step of a plan may yet change.
    across_tables = False

    def __init__(self, message: str, *, plain: str = "", quotes: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.plain, self.quotes = plain or message, quotes


class TooMuch(Rejected):
    """It passes a limit on rows, size or time."""


class Outdated(Rejected):
    """An undo, of something that has changed since."""


class Busy(Throttled):
    """Others held what the call needs, and it changed nothing."""

    def __init__(self, message: str) -> None:
        NotSent.__init__(self, message)
        self.retry_after = 0


class Different(TargetError):
    """The effect was not the approved one, and the target kept none of it."""

    def __init__(
        self, message: str, outline: Json | None, *, aftermath: str = "It was rolled back."
    ) -> None:
        super().__init__(message)
        self.outline, self.aftermath = outline, aftermath


@dataclass(frozen=True)
class Inspection:
    """What a call is about, found out without running it."""

    reads: Sequence[str] = ()
    changes: Sequence[str] = ()
    # It may change more than can be told, which only a grant on `*` covers.
    unbounded: bool = False
    destructive: bool = False
    # The answer tells of those of these that the caller may read, and leaves the others out.
    mentions: Sequence[str] = ()
    # Only for a caller who is granted the resources: it tells what exists.
    rejection: Rejected | None = None
    # Running it twice leaves what running it once does.
    idempotent: bool = False
    # Those of `changes` that need a grant of `operate`. With any, its class is at least that.
    operates: Sequence[str] = ()
    # It neither reads nor changes these, but an earlier step of its plan may have to make them.
    depends_on: Sequence[str] = ()
    # Parts of the arguments that a rehearsal may show to be sensitive.
    perhaps_sensitive: Sequence[str] = field(default=(), repr=False)


@dataclass(frozen=True)
class Rehearsal:
    """What a call would do. Its inspection also holds what only running it showed."""

    inspection: Inspection
    summary: str
    reversibility: str
    # What rules see as `effect`. None where the call was not safe to rehearse.
    measure: Json | None
    outline: Json  # the effect in brief, with none of the target's data
    verifiable: bool
    effect: Json = field(repr=False)
    # Parts of the arguments that the effect shows to be sensitive.
    sensitive_values: Sequence[str] = field(default=(), repr=False)
    parts: str = TABLES


@dataclass(frozen=True)
class Prepared:
    """A change that is about to take hold."""

    effect: Json = field(repr=False)
    outline: Json
    reply: Result
    # What reading back should find, and why that cannot prove the change, if so.
    expected: Json
    unprovable: str
    # By which the target can later be asked whether it took hold.
    receipt: Json
    # What to say if reading back finds something else.
    if_not_found: str = "It was committed as approved, but the rows are no longer as it left them."
    # Some of its writes were never made, so no reading can verify it.
    incomplete: bool = False


@dataclass(frozen=True)
class ReadBack:
    state: Json  # in the shape of `Prepared.expected`, and perhaps with PROGRESS
    pending: bool = False  # the target is still at work on it


@dataclass(frozen=True)
class Guard:
    effect: Json = field(repr=False)
    # False where only rules saw the effect: then any other with the same outline will do.
    exact: bool
    # The change takes hold only after this has returned. It may be called more than once.
    record: Callable[[Prepared], Awaitable[None]]


class Fate(Enum):
    TOOK_HOLD = auto()
    CAME_TO_NOTHING = auto()
    UNDECIDED = auto()
    # The target says that it took hold, but since a restart may be speaking of another change.
    CLAIMED = auto()
    # The target shows the change, and cannot tell this write from another one of ours.
    SHOWN = auto()


@runtime_checkable
class Rehearses(Protocol):
    """Both raise Rejected or TargetError, and leave the target's data as it was."""

    async def inspect(self, call: ToolCall) -> Inspection: ...

    async def rehearse(self, call: ToolCall) -> Rehearsal: ...


@runtime_checkable
class RunsGuarded(Protocol):
    async def run_guarded(self, call: ToolCall, guard: Guard) -> Result:
        """Raises Different or NotSent if nothing took hold, and otherwise Ambiguous."""

    async def fate(self, receipt: Json) -> Fate: ...

    async def read_back(self, effect: Json) -> ReadBack: ...


# From an effect that took hold, the tool and the arguments that take it back, if any do.
Inverse = Callable[[Json], tuple[str, Json] | None]
# What an effect overwrites. Two that share none of it do not disturb each other.
Footprint = Callable[[Json], set[tuple[str, ...]]]
