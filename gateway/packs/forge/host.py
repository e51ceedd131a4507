"""The reads of one repository. An instance serves one answer, and so may remember what it read."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from approvals.types import Json
from gateway.packs import CannotRead

Get = Callable[[str, Json], Awaitable[Any]]
MOST_LISTED = 250


@dataclass(frozen=True)
class Pull:
    number: int
    title: str
    state: str
    merged: bool
    head: str  # the commit; once merged, the one that was merged
    head_branch: str  # in another repository: OWNER/REPOSITORY:BRANCH
    base_branch: str
    merge_commit: str | None


@dataclass(frozen=True)
class Ahead:
    """What one commit has that another lacks."""

    commits: list[tuple[str, str]]  # hash and message, oldest first
    files: list[str]
    all_commits: bool = True
    all_files: bool = True


@dataclass(frozen=True)
class Check:
    name: str
    state: str
    failing: bool


class Host(ABC):
    def __init__(self, get: Get, owner: str, repo: str) -> None:
        self._get, self._repository = get, {"owner": owner, "repo": repo}
        self._read: dict[str, Any] = {}

    async def find(self, operation: str, **arguments: Any) -> Any:
        """None for a 404."""
        if (key := repr((operation, arguments))) not in self._read:
            self._read[key] = await self._get(operation, self._repository | arguments)
        return self._read[key]

    async def need(self, operation: str, **arguments: Any) -> Any:
        if (found := await self.find(operation, **arguments)) is None:
            raise CannotRead(f"The target answered {operation} with 404.")
        return found

    @abstractmethod
    async def default_branch(self) -> str: ...

    @abstractmethod
    async def head(self, branch: str) -> str | None:
        """None if there is no such branch, in a repository that can be read."""

    @abstractmethod
    async def resolve(self, ref: str) -> str | None:
        """The commit of a tag or a hash."""

    @abstractmethod
    async def tree_and_parents(self, commit: str) -> tuple[str, list[str]]: ...

    @abstractmethod
    async def entries(self, tree: str) -> list[Json]:
        """All of one folder, each with `path`, `mode`, `sha` and, for a file, `size`."""

    @abstractmethod
    async def blob(self, sha: str) -> bytes: ...

    @abstractmethod
    async def pull(self, number: int) -> Pull | None: ...

    @abstractmethod
    async def ahead(self, base: str, head: str, number: int | None = None) -> Ahead:
        """`number` is the pull request with this head, if there is one."""

    @abstractmethod
    async def checks(self, commit: str) -> list[Check]: ...
