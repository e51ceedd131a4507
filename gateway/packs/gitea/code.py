"""Gitea's tools for files, branches and pull requests, in the terms of `forge`."""

from approvals.types import Json
from gateway.packs import CannotRead
from gateway.packs.forge import files, own_commits, reads, steps
from gateway.packs.forge.host import Get

from .host import Gitea

_ONE_FILE = {"repoCreateFile": "create", "repoUpdateFile": "update", "repoDeleteFile": "delete"}


def step_of(tool: str, arguments: Json) -> steps.Step | None:
    body = arguments.get("body") or {}
    match tool:
        case "repoChangeFiles":
            return _commit(body["files"], body)
        case _ if tool in _ONE_FILE:
            return _commit(
                [body | {"operation": _ONE_FILE[tool], "path": arguments["filepath"]}], body
            )
        case "repoCreateBranch":
            source = body.get("old_ref_name") or body.get("old_branch_name")
            return steps.CreateBranch(body["new_branch_name"], source)
        case "repoDeleteBranch":
            return steps.DeleteBranch(arguments["branch"])
        case "repoCreatePullRequest":
            return steps.OpenPull(body["title"], body["head"], body["base"])
        case "repoMergePullRequest":
            return steps.Merge(arguments["index"])
    return None


def _commit(changes: list[Json], body: Json) -> steps.Commit:
    branch, new_branch = body.get("branch") or None, body.get("new_branch") or None
    return steps.Commit(tuple(map(_edit, changes)), branch, body.get("message"), new_branch)


def _edit(change: Json) -> steps.Edit:
    operation, path = change["operation"], change["path"]
    source = change.get("from_path") if change.get("from_path") != path else None
    if operation == "delete" and not source:
        return steps.Edit(path)
    if operation == "rename" and source:
        return steps.Edit(path, None, source)  # Gitea ignores any content
    if operation in ("create", "update", "upload"):
        return steps.Edit(path, change.get("content", ""), source)
    raise CannotRead("A rename needs another `from_path`, and a deletion takes none.")


async def read(tool: str, arguments: Json, get: Get) -> Json:
    host = Gitea(get, arguments["owner"], arguments["repo"])
    return await reads.answer(
        tool, arguments, await reads.foresight(host, arguments, step_of), step_of
    )


def as_foreseen(read_tool: str, state: Json, earlier: list[Json]) -> Json:
    if read_tool == reads.PULL:
        return own_commits.in_pull(state, earlier, step_of)
    if read_tool == "repoGetBranch":
        return own_commits.in_branch(state, earlier, step_of)
    return state


def gitea_files_summary(tool: str, arguments: Json, before: Json | None) -> str:
    return files.summary(reads.commit_of(step_of, tool, arguments), before)


def gitea_files_expected(tool: str, arguments: Json, before: Json) -> Json:
    return files.expected(reads.commit_of(step_of, tool, arguments), before)


def gitea_files_undo(tool: str, arguments: Json, before: Json) -> Json:
    """The body of the `repoChangeFiles` that restores them. Its `files` may be empty."""
    commit = reads.commit_of(step_of, tool, arguments)
    branch, restorations = files.restorations(commit, before)
    changes = []
    for each in restorations:
        operation = "delete" if each.content is None else "update" if each.sha else "create"
        change = {
            "operation": operation,
            "path": each.path,
            "content": each.content,
            "sha": each.sha,
        }
        changes.append({key: value for key, value in change.items() if value is not None})
    return {"branch": branch, "message": f"Undo: {commit.subject}", "files": changes}


def gitea_pull(pull: Json, body: Json) -> Json:
    """A pull request's number and the fields in `body`, in the form in which requests give them."""
    asked = {login.lower() for login in body.get("reviewers", ())}
    reviewers = {user["login"].lower() for user in pull.get("requested_reviewers") or () if user}
    shown = {
        "title": pull["title"],
        "body": pull["body"],
        "head": pull["head"]["label"],
        "base": pull["base"]["label"],
        "assignees": sorted(user["login"].lower() for user in pull["assignees"] or ()),
        "labels": sorted(label["id"] for label in pull["labels"] or ()),
        "milestone": pull["milestone"]["id"] if pull["milestone"] else 0,
        "reviewers": sorted(reviewers & asked),  # Gitea adds the code owners
    }
    return {"number": pull["number"]} | {name: shown[name] for name in shown if name in body}
