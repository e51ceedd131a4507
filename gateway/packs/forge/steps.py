"""What a write does to a repository, whichever host's tool it is."""

import base64
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from approvals.types import Json
from gateway.packs import CannotRead

_ODD = re.compile(r"[\x00-\x1f\x7f\\]")


@dataclass(frozen=True)
class Edit:
    path: str
    content: str | None = None  # in base64; None deletes, or with `moved_from` keeps the content
    moved_from: str | None = None

    @property
    def paths(self) -> list[str]:
        return [self.path, self.moved_from] if self.moved_from else [self.path]

    @property
    def data(self) -> bytes | None:
        if self.content is None:
            return None
        return base64.b64decode(re.sub(r"[\r\n]", "", self.content), validate=True)


@dataclass(frozen=True)
class Commit:
    edits: tuple[Edit, ...]
    branch: str | None  # None is the default branch
    message: str | None
    new_branch: str | None = None

    @property
    def paths(self) -> list[str]:
        """Hosts tidy a path and order edits in ways of their own, so neither may matter."""
        paths = [path for edit in self.edits for path in edit.paths]
        if len(set(paths)) < len(paths):
            raise CannotRead("The call names one file twice.")
        for name in (name for path in paths for name in path.split("/")):
            if not name.strip(".") or name != name.strip() or _ODD.search(name):
                raise CannotRead("The call spells a path in a way that the host may change.")
        return paths

    @property
    def subject(self) -> str:
        return subject(self.message or "") or f"Change {', '.join(self.paths)}"


@dataclass(frozen=True)
class CreateBranch:
    name: str
    source: str | None  # a branch, tag or commit; None is the default branch


@dataclass(frozen=True)
class DeleteBranch:
    name: str


@dataclass(frozen=True)
class OpenPull:
    title: str
    head: str
    base: str


@dataclass(frozen=True)
class Merge:
    number: Any  # or the placeholder of a reference


Step = Commit | CreateBranch | DeleteBranch | OpenPull | Merge
# From a tool and its arguments. None for a write that touches no branch or pull request.
StepOf = Callable[[str, Json], Step | None]


def subject(message: str) -> str:
    return message.strip().partition("\n")[0].strip()
