"""Gitea: issues, repositories, branches, collaborators, files and pull requests."""

from approvals.types import Json
from gateway.packs import Context, Unacceptable
from gateway.packs.forge import merges, reads

from . import code
from .code import as_foreseen, read
from .host import READS_FROM, READS_SLASHES

__all__ = ["READS_FROM", "READS_SLASHES", "as_foreseen", "read"]

READS = reads.DEFINITIONS
FORESEES = {reads.FILES, reads.PULL}
OPENAPI_AT = "swagger.v1.json"
PATH_SLASHES = ("branch", "filepath")
UNPICKED = (
    "repoTransfer",
    "repoMergePullRequest",
    "repoCreateHook",
    "repoEditHook",
    "repoCreateKey",
    "createFork",
    "repoAddPushMirror",
    "repoAddTeam",
    "repoEditGitHook",
    "ActionsDispatchWorkflow",
    "generateRepo",
    "repoMigrate",
    "adminCreateRepo",
    "orgEditTeam",
    "orgAddTeamMember",
    "orgAddTeamRepository",
    "orgCreateHook",
    "orgEditHook",
    "userCreateHook",
    "userEditHook",
    "userCurrentPostKey",
    "createOrgRepoDeprecated",
)

# Gitea reads these in any letter case, which grants and rules do not.
_NAMES = ("owner", "repo", "org", "collaborator", "username")


def prepare(tool: str, arguments: Json, context: Context) -> Json:
    names = {name: value for name in _NAMES if isinstance(value := arguments.get(name), str)}
    if odd := [
        name for name, value in names.items() if not value.isascii() or value != value.strip()
    ]:
        raise Unacceptable(f"{odd[0]}: is not a name in Gitea")
    body = arguments.get("body")
    if (
        tool in ("issueCreateIssue", "issueEditIssue")
        and isinstance(body, dict)
        and "assignee" in body
    ):
        raise Unacceptable("body.assignee: is deprecated; use assignees")
    return arguments | {name: value.lower() for name, value in names.items()}


def gitea_issue(issue: Json, body: Json) -> Json:
    """An issue's title and the fields in `body`, in the form in which requests give them."""
    shown = {
        "title": issue["title"],
        "body": issue["body"],
        "ref": issue["ref"],
        "state": issue["state"],
        "closed": issue["state"] == "closed",
        "assignees": sorted(user["login"].lower() for user in issue["assignees"] or ()),
        "labels": sorted(label["id"] for label in issue["labels"] or ()),
        "milestone": issue["milestone"]["id"] if issue["milestone"] else 0,
    }
    return {name: value for name, value in shown.items() if name == "title" or name in body}


def gitea_asked(body: Json) -> Json:
    """What `gitea_issue` should give afterwards. Gitea moves a due date, so none is compared."""
    asked = {name: value for name, value in body.items() if "due_date" not in name}
    if "title" in asked:
        asked["title"] = asked["title"].strip()
    for people in asked.keys() & {"assignees", "reviewers"}:
        asked[people] = sorted({login.lower() for login in asked[people]})
    if "labels" in asked:
        asked["labels"] = sorted(set(asked["labels"]))
    return asked


FUNCTIONS = (
    gitea_issue,
    gitea_asked,
    code.gitea_files_expected,
    code.gitea_files_summary,
    code.gitea_files_undo,
    code.gitea_pull,
    *merges.FUNCTIONS,
)
