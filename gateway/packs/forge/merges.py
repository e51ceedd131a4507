"""A pull request as a person must see it before it is merged."""

from typing import Any

from approvals.types import Json
from gateway.packs import CannotRead

from .foresight import Branch, Foresight
from .host import Pull
from .steps import Commit, subject

_MORE = "… and more, which are not listed"


async def state(sight: Foresight, number: Any) -> Json:
    if (opener := await sight.opened_as(number)) is not None:
        return await _to_be_opened(sight, opener)
    if (pull := await sight.host.pull(number)) is None:
        return {"exists": False}
    found = _about(pull.head_branch, pull.base_branch, pull.state, pull.merged)
    found["title"] = pull.title
    if pull.merged:
        return found | {"head": pull.head, "merge commit": pull.merge_commit}
    return found | await _contents(sight, await _source(sight, pull), pull.base_branch, pull)


def planned_entry(commit: Commit) -> str:
    """An entry of a commit that exists ends with its hash, so no message can make one of these."""
    return f"{commit.subject} (made by this plan)"


def hash_in(entry: str) -> str:
    return entry.rpartition(" (")[2].removesuffix(")")


def forge_merged(before: Json) -> Json:
    """Only a plan's prediction lacks a head, and nothing is verified against a prediction."""
    pinned = {"head": before["head"]} if "head" in before else {}
    return {"merged": True, "base branch": before["base branch"]} | pinned


def forge_merge_summary(number: Any, before: Json | None) -> str:
    known = before or {}
    name = f"#{number}" if isinstance(number, int) else "the plan's pull request"
    if "base branch" not in known:
        return f"Merge {name}"
    title = f' "{known["title"]}"' if "title" in known else ""
    return f"Merge {name}{title} from {known['head branch']} into {known['base branch']}"


def forge_merge_consequence(before: Json | None) -> str:
    known = before or {}
    if "commits" not in known:
        return "Its commits reach the base branch, and whatever deploys from there may run."
    commits, files = _count(known["commits"], "commit"), _count(known["changed files"], "file")
    failing = known["failing checks"]
    warning = f"Failing: {_count(failing, 'check')}. " if failing else ""
    return (
        f"{warning}The base branch gets {commits}, changing {files}, and whatever deploys from "
        "there may run. If anyone else pushes to the pull request first, it is not merged."
    )


FUNCTIONS = (forge_merged, forge_merge_consequence, forge_merge_summary)


def _count(listed: list[str], noun: str) -> str:
    if listed[-1:] == [_MORE]:
        return f"more than {len(listed) - 1} {noun}s"
    return f"{len(listed)} {noun}{'' if len(listed) == 1 else 's'}"


def _about(head: str, base: str, status: str, merged: bool) -> Json:
    return {"head branch": head, "base branch": base, "state": status, "merged": merged}


async def _to_be_opened(sight: Foresight, step: str | int) -> Json:
    opened = sight.opened_by(step)
    if (source := await sight.branch(opened.head)) is None:
        raise CannotRead("The pull request's branch does not exist.")
    title = {} if sight.is_reference(opened.title) else {"title": opened.title.strip()}
    about = _about(opened.head, opened.base, "open", merged=False)
    return title | about | await _contents(sight, source, opened.base, None)


async def _source(sight: Foresight, pull: Pull) -> Branch:
    """The pull request's own head, unless the plan will have moved its branch."""
    ours = ":" not in pull.head_branch and pull.state == "open"
    branch = await sight.branch(pull.head_branch) if ours else None
    if branch and branch.root != pull.head:
        # GitHub moves a pull request's head a moment after its branch.
        raise CannotRead("The pull request has not caught up with its branch yet.")
    return branch or Branch(pull.head)


async def _contents(sight: Foresight, source: Branch, base_name: str, pull: Pull | None) -> Json:
    if (base := await sight.branch(base_name)) is None:
        raise CannotRead("The pull request's base branch does not exist.")
    if source.merged_into:
        raise CannotRead("An earlier step merges into the pull request's branch.")
    ahead = await sight.host.ahead(base.root, source.root, pull.number if pull else None)
    in_base = {place for place, _ in base.planned}
    planned = [commit for place, commit in source.planned if place not in in_base]
    for commit in planned:
        sight.require_known(commit.message, *commit.paths)
    if source.planned and not ahead.all_commits:
        raise CannotRead("The pull request has too many commits to tell the plan's from others.")
    commits = [f"{subject(message)} ({sha})" for sha, message in ahead.commits]
    files = sorted({*ahead.files, *(path for commit in planned for path in commit.paths)})
    found: Json = {
        "commits": commits + ([*map(planned_entry, planned)] if ahead.all_commits else [_MORE]),
        "changed files": files if ahead.all_files else [*files, _MORE],
    }
    if source.planned:
        # No check has seen those commits, and one that fails by then stops the plan.
        return found | {"failing checks": []}
    checks = await sight.host.checks(source.root)
    return found | {
        "head": source.root,
        "checks": sorted(f"{check.name}: {check.state}" for check in checks),
        "failing checks": sorted(check.name for check in checks if check.failing),
    }
