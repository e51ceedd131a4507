"""A file of calls, each with the decision that it should get."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, StrictInt

from gateway.config import loading
from gateway.config.fields import CLASSES, Class, Section


class Expected(Section):
    decision: Literal["allow", "approve", "deny"]
    code: str | None = None
    klass: Class | None = Field(default=None, alias="class")
    rules: list[str] | None = None
    quorum: StrictInt | None = None
    approvers: list[str] | None = None
    budgets: list[str] | None = None


class Asker(Section):
    operator: str = "operator"
    groups: list[str] = []
    agent: str = "agent"
    classes: list[Class] = list(CLASSES)


class Found(Section):
    """What a database or a cluster would say of a call."""

    reads: list[str] = []
    changes: list[str] = []
    destructive: bool = False
    operates: bool = False
    # Left out for a read, and for a statement that is not rehearsed.
    rows: Annotated[StrictInt, Field(ge=0)] | None = None


class Case(Asker):
    name: str
    tool: str
    arguments: dict[str, Any] = {}
    before: dict[str, Any] | None = None
    found: Found | None = None
    spent: dict[str, Annotated[StrictInt, Field(ge=0)]] = {}
    expect: Expected


class Suite(Section):
    config: str = "counterseal.yaml"
    workspace: str = "default"
    definitions: dict[str, str] = {}
    defaults: Asker = Asker()
    cases: list[Case] = Field(min_length=1)


@dataclass(frozen=True)
class File:
    suite: Suite
    path: Path
    lines: loading.Lines

    def cases(self) -> Iterator[tuple[int, Case]]:
        """Each with its line, and with the defaults filled in."""
        for index, case in enumerate(self.suite.cases):
            shared = {k: v for k, v in self.suite.defaults if k not in case.model_fields_set}
            yield self.lines["cases", index], case.model_copy(update=shared)


def read(path: Path) -> File:
    """Raises Invalid."""
    with path.open("rb") as file:
        data = file.read(loading.MAX_BYTES + 1)
    _, raw, lines = loading.mapping(data, str(path), "a mapping with a list under `cases`")
    return File(loading.validated(Suite, raw, str(path), lines), path, lines)
