"""The files that a commit touches: their state, what it will be, and the way back."""

from dataclasses import dataclass
from typing import Any

from approvals.types import Json

from . import blobs
from .foresight import Foresight
from .steps import Commit


async def state(sight: Foresight, commit: Commit) -> Json:
    name = await sight.branch_read_by(commit)
    if (branch := await sight.branch(name)) is None:
        # No path is named, so that this can never pass for a deleted file.
        return {"branch": name, "branch exists": False}
    files = {path: await sight.file(branch, path) for path in commit.paths}
    found: Json = {"branch": name} | {f"/{path}": file.shown for path, file in files.items()}
    if executable := [path for path, file in files.items() if file.executable]:
        found["executable"] = executable
    if branch.is_at_root:
        _, parents = await sight.host.tree_and_parents(branch.root)
        found |= {"head": branch.root, "parent": " ".join(parents)}
    return found


def expected(commit: Commit, before: Json) -> Json:
    found: Json = {"branch": _written_to(commit, before)}
    for edit in commit.edits:
        if edit.moved_from:
            found[f"/{edit.moved_from}"] = None
        if (data := edit.data) is not None:
            found[f"/{edit.path}"] = blobs.shown(data, _digits(before))
        elif not edit.moved_from:
            found[f"/{edit.path}"] = None
        elif (moved := before[f"/{edit.moved_from}"]) is None:
            return {}
        else:
            found[f"/{edit.path}"] = moved
    return found


def summary(commit: Commit, before: Json | None) -> str:
    edit, known = commit.edits[0], before or {}
    if len(commit.edits) > 1:
        # A diff does not tell a deleted file from an emptied one.
        gone = sum(each.content is None and not each.moved_from for each in commit.edits)
        what = f"Change {len(commit.edits)} files" + (f", deleting {gone}," if gone else "")
    elif edit.moved_from:
        what = f"Move {edit.moved_from} to {edit.path}"
    elif edit.content is None:
        what = f"Delete {edit.path}"
    else:
        verb = "Write" if f"/{edit.path}" not in known else "Change"
        what = f"{'Create' if known.get(f'/{edit.path}', '') is None else verb} {edit.path}"
    source = commit.branch or known.get("branch") or "the default branch"
    if commit.new_branch in (None, source):
        return f"{what} on {source}"
    return f"{what} on the new branch {commit.new_branch}, from {source},"


@dataclass(frozen=True)
class Restoration:
    path: str
    content: str | None  # in base64; None deletes
    sha: str | None  # of what the commit left there, so that a later change is not overwritten


def restorations(commit: Commit, before: Json) -> tuple[str, list[Restoration]]:
    """The branch, and what puts each file back. Nothing unless all of them can be exact."""
    after, found = expected(commit, before), []
    branch = _written_to(commit, before)
    for path in commit.paths:
        if f"/{path}" not in before or not after:
            return branch, []
        old, new = before[f"/{path}"], after[f"/{path}"]
        if old == new:
            continue
        # Only text was kept, and neither host can create an executable file.
        if isinstance(old, dict) or (new is None and path in before.get("executable", ())):
            return branch, []
        content = None if old is None else blobs.encoded(old)
        found.append(Restoration(path, content, _sha(new, _digits(before))))
    return branch, found


def _written_to(commit: Commit, before: Json) -> str:
    return commit.new_branch or commit.branch or str(before["branch"])


def _digits(before: Json) -> int:
    return len(before.get("head", "")) or blobs.SHA1_DIGITS


def _sha(shown: Any, digits: int) -> str | None:
    if isinstance(shown, str):
        return blobs.sha(shown.encode(), digits)
    return None if shown is None else str(shown["blob"])
