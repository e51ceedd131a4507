"""What an operator may do through an agent: both the grants and the token must allow it."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Protocol

from gateway.config.policy import Grant

# What a call touches: these resources; UNKNOWN, which only `*` covers; or NOTHING.
Resources = Sequence[str] | None
UNKNOWN: Resources = ()
NOTHING: Resources = None


class Holder(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def roles(self) -> frozenset[str]: ...
    @property
    def groups(self) -> Sequence[str]: ...
    @property
    def agent(self) -> str: ...


def needed(klass: str) -> frozenset[str]:
    return frozenset({klass, "write"} if klass == "destructive" else {klass})


def held(grants: Iterable[Grant], holder: Holder, target: str, tool: str | None) -> list[Grant]:
    """The grants that apply to this operator and agent on one tool, or on any (None)."""
    if "operator" not in holder.roles:
        return []
    names = {f"user:{holder.name}", *(f"group:{group}" for group in holder.groups)}
    return [
        grant
        for grant in grants
        if grant.target == target
        and grant.to in names
        and (grant.agents is None or _any_match(holder.agent, grant.agents))
        and (grant.tools is None or tool is None or _any_match(tool, grant.tools))
    ]


def cover(
    grants: Sequence[Grant], klass: str, resources: Resources, *, by_part: bool = False
) -> bool:
    """Whether held grants give this class on every resource.

    `by_part` is for resources in which each place between slashes has a meaning of its own.
    """
    return all(_cover_one_class(grants, each, resources, by_part) for each in needed(klass))


def _cover_one_class(
    grants: Sequence[Grant], klass: str, resources: Resources, by_part: bool
) -> bool:
    giving = [grant for grant in grants if klass in grant.classes]
    if resources is None:
        return bool(giving)
    globs = [glob for grant in giving for glob in grant.resources]
    if not resources:
        return "*" in globs
    if by_part:
        return all(any(_parts_match(each, glob) for glob in globs) for each in resources)
    if klass == "read":
        globs += [glob[:-2] for glob in globs if glob.endswith("/*")]
    return all(_any_match(resource, globs) for resource in resources)


def _parts_match(resource: str, glob: str) -> bool:
    """Only a final `*` crosses `/`. A resource's own `*` means all, which only a `*` covers."""
    parts, patterns = resource.split("/"), glob.split("/")
    if glob.endswith("*"):
        parts = parts[: len(patterns)]
    return len(parts) == len(patterns) and all(
        set(pattern) == {"*"} if part == "*" else fnmatchcase(part, pattern)
        for part, pattern in zip(parts, patterns, strict=True)
    )


def _any_match(name: str, globs: Iterable[str]) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs)
