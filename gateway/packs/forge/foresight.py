"""A repository's branches as they will be after a plan's earlier steps. With none: as they are."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from approvals.types import Json
from gateway.packs import CannotRead

from . import blobs, trees
from .host import Host
from .steps import Commit, CreateBranch, DeleteBranch, Merge, OpenPull, Step, StepOf
from .trees import File


@dataclass(frozen=True)
class Branch:
    root: str  # a commit that exists
    planned: tuple[tuple[int, Commit], ...] = ()  # on top of it, each with its place in the plan
    merged_into: bool = False  # by the plan, with a result that only the host can work out

    @property
    def is_at_root(self) -> bool:
        return not (self.planned or self.merged_into)


class Foresight:
    def __init__(self, host: Host, references: Mapping[str, str]) -> None:
        self.host, self._references = host, references
        self._branches: dict[str, Branch | None] = {}
        self._opened: dict[str | int, OpenPull] = {}  # by step, until the plan merges them

    async def follow(self, earlier: list[Json], step_of: StepOf) -> None:
        for place, each in enumerate(earlier):
            if step := step_of(each["tool"], each["args"]):
                await self._take(step, place, each.get("id") or place)

    def is_reference(self, value: Any) -> bool:
        return isinstance(value, str) and value in self._references

    def require_known(self, *values: Any) -> None:
        if any(map(self.is_reference, values)):
            raise CannotRead("It depends on a value that an earlier step has yet to give.")

    async def branch(self, name: str) -> Branch | None:
        self.require_known(name)
        if name in self._branches:
            return self._branches[name]
        head = await self.host.head(name)
        return Branch(head) if head else None

    async def start(self, ref: str | None) -> Branch | None:
        """What a new branch or tag begins as."""
        ref = ref or await self.host.default_branch()
        if (branch := await self.branch(ref)) or ref in self._branches:
            return branch
        commit = await self.host.resolve(ref)
        return Branch(commit) if commit else None

    async def branch_read_by(self, commit: Commit) -> str:
        """A new branch once it exists, and until then its source."""
        if commit.new_branch and await self.branch(commit.new_branch):
            return commit.new_branch
        return commit.branch or await self.host.default_branch()

    async def file(self, branch: Branch, path: str) -> File:
        self.require_known(path)
        if branch.merged_into:
            raise CannotRead("An earlier step merges into this branch.")
        for depth in reversed(range(len(branch.planned))):
            commit = branch.planned[depth][1]
            self.require_known(*commit.paths)
            for edit in (edit for edit in commit.edits if path in edit.paths):
                self.require_known(edit.content)
                if path != edit.path or (edit.content is None and not edit.moved_from):
                    return File(None)
                below = replace(branch, planned=branch.planned[:depth])
                was = await self.file(below, edit.moved_from or path)
                if (data := edit.data) is None:
                    return was
                return File(blobs.shown(data, len(branch.root)), was.executable)
        return await trees.file_at(self.host, branch.root, path)

    async def opened_as(self, number: Any) -> str | int | None:
        """The step that will open this pull request, if one will."""
        if self.is_reference(number):
            if (step := self._references[number]) not in self._opened:
                raise CannotRead("The step that it refers to opens no pull request here.")
            return step
        if isinstance(number, int) and (not self._opened or await self.host.pull(number)):
            return None
        # A guess is safe: at the step's turn the real one must be as this one was shown.
        if len(self._opened) != 1:
            raise CannotRead("It cannot be told which pull request is meant. Name it with `$from`.")
        return next(iter(self._opened))

    def opened_by(self, step: str | int) -> OpenPull:
        return self._opened[step]

    async def _take(self, step: Step, place: int, name: str | int) -> None:
        match step:
            case CreateBranch():
                # The host refuses a name that is taken.
                taken = await self.branch(step.name)
                self._branches[step.name] = taken or await self.start(step.source)
            case DeleteBranch():
                self.require_known(step.name)
                self._branches[step.name] = None
            case Commit():
                read = await self.branch_read_by(step)
                if (branch := await self.branch(read)) is None:
                    raise CannotRead("An earlier step commits to a branch that does not exist.")
                planned = (*branch.planned, (place, step))
                self._branches[step.new_branch or read] = replace(branch, planned=planned)
            case OpenPull():
                self._opened[name] = step
            case Merge():
                await self._merge(step)

    async def _merge(self, step: Merge) -> None:
        if (opener := await self.opened_as(step.number)) is not None:
            base = self._opened.pop(opener).base
        elif pull := await self.host.pull(step.number):
            base = pull.base_branch
        else:
            raise CannotRead("An earlier step merges a pull request that does not exist.")
        if branch := await self.branch(base):
            self._branches[base] = replace(branch, merged_into=True)
