"""The whole configuration of one workspace."""

from typing import Annotated, Literal

from pydantic import Field

from .audit import Audit
from .fields import Name, Section
from .notifications import Channel
from .policy import Budget, Grant, Limits, Rule
from .targets import Target

TargetName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,30}$")]


class Document(Section):
    version: Literal[1]
    self_approval: bool = False
    # The console shows a locked configuration, but only the command line changes it.
    locked: bool = False
    targets: dict[TargetName, Target] = {}
    grants: list[Grant] = []
    rules: list[Rule] = []
    budgets: list[Budget] = []
    limits: Limits = Limits()
    notifications: dict[Name, Channel] = {}
    audit: Audit = Audit()
