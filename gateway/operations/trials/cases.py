"""A file of calls, each with the decision that it should get."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, StrictInt, ValidationError
from pydantic_core import ErrorDetails

from gateway.config import safeyaml, text
from gateway.config.fields import CLASSES, Class, Section
from gateway.config.loading import MAX_BYTES, Invalid, Problem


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


class Case(Asker):
    name: str
    tool: str
    arguments: dict[str, Any] = {}
    before: dict[str, Any] | None = None
    spent: dict[str, Annotated[StrictInt, Field(ge=0)]] = {}
    expect: Expected


class Suite(Section):
    config: str = "counterseal.yaml"
    workspace: str = "default"
    definitions: dict[str, str] = {}
    defaults: Asker = Asker()
    cases: list[Case] = Field(min_length=1)


_BY_DEPTH: dict[int, type[Section]] = {1: Suite, 2: Asker, 3: Case}


@dataclass(frozen=True)
class File:
    suite: Suite
    path: Path
    lines: dict[safeyaml.Path, int]

    def cases(self) -> Iterator[tuple[int, Case]]:
        """Each with its line, and with the defaults filled in."""
        for index, case in enumerate(self.suite.cases):
            shared = {k: v for k, v in self.suite.defaults if k not in case.model_fields_set}
            yield self.lines["cases", index], case.model_copy(update=shared)


def read(path: Path) -> File:
    """Raises Invalid."""
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    try:
        if len(data) > MAX_BYTES:
            raise text.Unreadable(f"a file of cases is at most {MAX_BYTES:,} bytes")
        raw, lines = safeyaml.load_with_lines(text.decode(data))
        if not isinstance(raw, dict):
            raise text.Unreadable("this file must be a mapping with a list under `cases`")
        return File(Suite.model_validate(raw), path, lines)
    except text.Unreadable as error:
        raise Invalid([Problem(str(path), error.line or 1, error.message)]) from None
    except ValidationError as error:
        raise Invalid([_problem(path, lines, each) for each in error.errors()]) from None


def _problem(path: Path, lines: dict[safeyaml.Path, int], error: ErrorDetails) -> Problem:
    place = error["loc"]
    key = next(part for part in reversed(place) if isinstance(part, str))
    if error["type"] == "missing":
        message = f"`{key}` is missing"
    elif error["type"] == "extra_forbidden":
        model = _BY_DEPTH.get(len(place), Expected)
        keys = [field.alias or name for name, field in model.model_fields.items()]
        nearest = difflib.get_close_matches(key, keys, n=1, cutoff=0)[0]
        message = f"{key}: unknown key; did you mean `{nearest}`?"
    elif error["type"] in ("model_type", "dict_type"):
        message = f"{key}: must be a mapping of keys to values"
    else:
        message = f"{key}: {error['msg'].replace('Input should', 'must')}"
    while place and place not in lines:
        place = place[:-1]
    return Problem(str(path), lines.get(place, 1), message)
