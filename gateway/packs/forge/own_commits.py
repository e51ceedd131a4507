"""Which commits a plan's own steps made, so that every other one leaves a difference."""

from dataclasses import dataclass

from approvals.types import Json

from . import merges
from .steps import Commit, StepOf


@dataclass(frozen=True)
class _Own:
    commit: Commit
    parent: str | None


def in_pull(state: Json, earlier: list[Json], step_of: StepOf) -> Json:
    if "commits" not in state:
        return state
    own = _made(earlier, step_of)
    commits = [
        merges.planned_entry(made.commit) if (made := own.get(merges.hash_in(entry))) else entry
        for entry in state["commits"]
    ]
    return state | {"commits": commits}


def in_branch(state: Json, earlier: list[Json], step_of: StepOf) -> Json:
    """The newest commit of the branch that the plan did not make."""
    if "commit" not in state:
        return state
    own, commit = _made(earlier, step_of), state["commit"]
    while (made := own.pop(commit, None)) and made.parent:
        commit = made.parent
    return state | {"commit": commit}


def _made(earlier: list[Json], step_of: StepOf) -> dict[str, _Own]:
    found = {}
    for step in earlier:
        if not isinstance(commit := step_of(step["tool"], step["args"]), Commit):
            continue
        reply, before, observed = (step.get(key) or {} for key in ("reply", "before", "observed"))
        if isinstance(reply, dict) and (made := reply.get("commit")):
            parents = [parent["sha"] for parent in made.get("parents") or ()]
            found[made["sha"]] = _Own(commit, parents[0] if len(parents) == 1 else None)
        # With no reply: the change was read back, and only this commit can have made it.
        elif before.get("head") and observed.get("parent") == before["head"]:
            found[observed["head"]] = _Own(commit, before["head"])
    return found
