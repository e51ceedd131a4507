"""GitHub's tools for files, branches and pull requests, in the terms of `forge`."""

from approvals.types import Json
from gateway.packs.forge import files, reads, steps

_WRITE, _DELETE = "repos_create-or-update-file-contents", "repos_delete-file"


def step_of(tool: str, arguments: Json) -> steps.Step | None:
    body = arguments.get("body") or {}
    match tool:
        case _ if tool in (_WRITE, _DELETE):
            edit = steps.Edit(arguments["path"], body["content"] if tool == _WRITE else None)
            return steps.Commit((edit,), body.get("branch") or None, body["message"])
        case "git_create-ref":
            return steps.CreateBranch(body["ref"].removeprefix("refs/heads/"), body["sha"])
        case "git_delete-ref":
            return steps.DeleteBranch(arguments["ref"].removeprefix("heads/"))
        case "pulls_create":
            return steps.OpenPull(body["title"], body["head"], body["base"])
        case "pulls_merge":
            return steps.Merge(arguments["pull_number"])
    return None


def github_file_summary(tool: str, arguments: Json, before: Json | None) -> str:
    return files.summary(reads.commit_of(step_of, tool, arguments), before)


def github_file_expected(tool: str, arguments: Json, before: Json) -> Json:
    return files.expected(reads.commit_of(step_of, tool, arguments), before)


def github_file_undo(tool: str, arguments: Json, before: Json) -> Json:
    """The `tool` and `body` that restore the file, or nothing."""
    commit = reads.commit_of(step_of, tool, arguments)
    branch, restorations = files.restorations(commit, before)
    if not restorations:
        return {}
    (only,) = restorations
    body = {"message": f"Undo: {commit.subject}", "content": only.content, "sha": only.sha}
    return {
        "tool": _DELETE if only.content is None else _WRITE,
        "body": {"branch": branch}
        | {key: value for key, value in body.items() if value is not None},
    }


def github_pull(pull: Json, body: Json) -> Json:
    """A pull request's number and the fields in `body`, in the form in which requests give them."""
    shown = {
        "title": pull["title"],
        "body": pull["body"] or "",
        "head": pull["head"]["ref"],
        "base": pull["base"]["ref"],
        "draft": pull.get("draft", False),
    }
    return {"number": pull["number"]} | {name: shown[name] for name in shown if name in body}


FUNCTIONS = (github_file_expected, github_file_summary, github_file_undo, github_pull)
