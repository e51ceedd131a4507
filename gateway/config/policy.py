"""Grants, rules, budgets and limits."""

from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import Field, StrictInt, field_validator, model_validator

from .fields import Class, Currency, Name, Period, Section, When

Positive = Annotated[StrictInt, Field(ge=1)]


class Grant(Section):
    to: str
    target: Name
    classes: list[Class] = Field(min_length=1)
    resources: list[str]
    tools: list[str] | None = None
    agents: list[str] | None = None

    @field_validator("to")
    @classmethod
    def _user_or_group(cls, value: str) -> str:
        kind, _, name = value.partition(":")
        if kind not in ("user", "group") or not name or name != name.strip():
            raise ValueError(f"{value!r} must be user:NAME or group:NAME")
        return value


class Escalation(Section):
    after: Period
    to: list[str] = Field(min_length=1)


class Rule(Section):
    name: Name
    when: When
    then: Literal["allow", "approve", "deny"]
    approvers: list[str] | None = Field(default=None, min_length=1)
    quorum: Positive = 1
    expires: Period = timedelta(hours=24)
    handle_ttl: Period = timedelta(minutes=15)
    release: Literal["automatic", "requester"] = "automatic"
    self_approval: bool | None = None
    second_factor: bool = False
    signature: bool = False
    remind: Period | None = None
    escalate: Escalation | None = None
    notify: list[Name] = []

    @model_validator(mode="after")
    def _approval_keys_need_approve(self) -> Self:
        extra = sorted(self.model_fields_set - {"name", "when", "then", "notify"})
        if extra and self.then != "approve":
            raise ValueError(f"{extra[0]} has a meaning only with `then: approve`")
        return self


class BudgetLimit(Section):
    minor: Annotated[StrictInt, Field(ge=0, lt=2**53)] | None = None
    currency: Currency | None = None
    count: Annotated[StrictInt, Field(ge=0, lt=2**53)] | None = None

    @property
    def quantity(self) -> int:
        return self.minor or self.count or 0

    @property
    def unit(self) -> str:
        return self.currency or "count"

    @model_validator(mode="after")
    def _amount_or_count(self) -> Self:
        if {key for key, value in self if value is not None} not in (
            {"minor", "currency"},
            {"count"},
        ):
            raise ValueError("give either minor and currency, or count")
        return self


class Budget(Section):
    name: Name
    when: When
    limit: BudgetLimit
    per: Literal["hour", "day", "month"]
    by: Literal["operator", "agent", "workspace"]


class Limits(Section):
    request_bytes: Annotated[StrictInt, Field(ge=1024)] = 4 * 1024 * 1024
    # Python's own stack sets the ceiling.
    depth: Annotated[StrictInt, Field(ge=2, le=128)] = 64
    result_bytes: Positive = 16 * 1024 * 1024
    calls_per_minute: Positive = 1200
    pending: Positive = 200
    rehearsals_per_minute: Positive = 600
