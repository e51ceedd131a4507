"""What an admin declares about one tool."""

import re
from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from .fields import CLASSES, Duration, Period, Section, condition, template

Fields = dict[str, Any] | str
# OpenAI and Anthropic take no dot, and Gemini no digit or dash at the start.
PORTABLE_TOOL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,47}")


class Observe(Section):
    tool: str
    args: Annotated[Fields, template()] = {}
    state: Annotated[Fields, template("result")]
    absent: Annotated[str, condition("result")] | None = None
    # After a write: the target says that it is still at work on it, or has failed at it.
    pending: Annotated[str, condition("result")] | None = None
    failed: Annotated[str, condition("result")] | None = None
    # Keys of the state that change by themselves: shown, but no reason to go stale.
    volatile: list[str] = []


class Confirm(Section):
    tool: str
    args: Annotated[Fields, template("reply", "before")] = {}
    state: Annotated[Fields, template("result", "reply", "before")]
    absent: Annotated[str, condition("result", "reply", "before")] | None = None
    pending: Annotated[str, condition("result", "reply", "before")] | None = None
    failed: Annotated[str, condition("result", "reply", "before")] | None = None


class DryRun(Section):
    """Laid over a call's arguments, these make the target check it and change nothing."""

    args: dict[str, Any] = Field(min_length=1)


class Amount(Section):
    minor: Annotated[int | str, template("before")]
    currency: Annotated[str, template("before")]


class Undo(Section):
    tool: Annotated[str, template("before", "reply")]
    args: Annotated[Fields, template("before", "reply")] = {}
    when: Annotated[str, condition("before", "reply")] | None = None


class Restriction(Section):
    hosts: list[str] | None = None
    domains: list[str] | None = None
    folders: list[str] | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(kind is not None for kind in (self.hosts, self.domains, self.folders)) != 1:
            raise ValueError("give exactly one of hosts, domains and folders")
        return self


class Idempotency(Section):
    """Where the target takes a key. Declaring it allows a write to be sent again."""

    argument: str | None = None
    header: str | None = Field(default=None, pattern=r"^[A-Za-z0-9-]+$")

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if (self.argument is None) == (self.header is None):
            raise ValueError("give exactly one of argument and header")
        return self


class Contract(Section):
    # Silence is not consent: a tool that nobody described is the worst kind.
    class_: Annotated[str, template("before")] = Field(default="destructive", alias="class")
    resource: Annotated[str | list[str] | None, template()] = None
    summary: Annotated[str | None, template("before")] = None
    consequence: Annotated[str | None, template("before")] = None
    reversibility: Literal["reversible", "partial", "irreversible"] | None = None
    amount: Amount | None = None
    defaults: Annotated[dict[str, Any], template()] = {}
    inject: Annotated[dict[str, Any], template()] = {}
    # Arguments that are set at sending, from the state that has just been found unchanged.
    pin: Annotated[dict[str, Any], template("before")] = {}
    observe: Observe | None = None
    rehearse: DryRun | None = None
    confirm: Confirm | None = None
    expect: Annotated[Fields, template("before", "reply")] = {}
    # For how long the target may take to show a change that it has accepted.
    verify_for: Period | None = None
    failed_when: Annotated[str, condition("reply", "result")] | None = None
    # An answer that says that nothing was done, and that it may work a little later.
    retry_when: Annotated[str, condition("reply", "result")] | None = None
    undo: Undo | None = None
    idempotency: Idempotency | None = None
    repeat_window: Duration = timedelta(minutes=10)
    restrict: dict[str, Restriction] = {}
    editable: list[str] = []
    sensitive: list[str] = []
    expose: bool = True
    # Its answer shows what the resource holds, so calling it needs `read` as well.
    also_reads: bool = False
    # The whole name by which agents call it, in place of the prefix and its own.
    publish_as: str | None = None
    # Arguments of 64 bits, where the schema does not say so: clients are told that text will do.
    long_integers: list[str] = []

    @field_validator("class_")
    @classmethod
    def _known_class(cls, value: str) -> str:
        if value not in CLASSES and "${{" not in value:
            raise ValueError(f"{value!r} is not one of {', '.join(CLASSES)}, or an expression")
        return value

    @field_validator("publish_as")
    @classmethod
    def _portable_name(cls, value: str | None) -> str | None:
        if value is not None and not PORTABLE_TOOL_NAME.fullmatch(value):
            raise ValueError("give at most 48 letters, digits, _ and -, with a letter or _ first")
        return value

    @property
    def confirms_as_it_observes(self) -> bool:
        """Whether `confirm` makes the read of `observe`, and so speaks of the same thing."""
        one, other = self.observe, self.confirm
        return bool(one and other and (one.tool, one.args) == (other.tool, other.args))

    def declared(self) -> dict[str, Any]:
        """The keys that were written, for laying one contract over another."""
        return self.model_dump(mode="json", by_alias=True, exclude_unset=True)
