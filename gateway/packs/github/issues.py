"""Issues and their comments, in the form in which requests give them."""

from typing import Any

from approvals.types import Json

from .host import PAGE, GitHub


def github_issue(issue: Json, body: Json) -> Json:
    """Its title and the fields in `body`."""
    labels = [label if isinstance(label, str) else label["name"] for label in issue["labels"]]
    shown = {
        "title": issue["title"],
        "body": issue.get("body") or "",
        "state": issue["state"],
        "state_reason": issue.get("state_reason"),
        "assignees": _names(user["login"] for user in issue.get("assignees") or ()),
        "labels": _names(labels),
        "milestone": issue["milestone"]["number"] if issue["milestone"] else None,
    }
    return {name: value for name, value in shown.items() if name == "title" or name in body}


def github_new_issue(issue: Json, body: Json) -> Json:
    return {"number": issue["number"]} | github_issue(issue, body)


def github_issue_restored(before: Json, body: Json) -> Json:
    """An open issue's reason cannot be asked for: GitHub sets it on reopening."""
    reopened = before.get("state") == "open" or not before.get("state_reason")
    return {name: before[name] for name in body if name != "state_reason" or not reopened}


def github_asked(body: Json) -> Json:
    """What a read should give afterwards."""
    asked = body | {name: _names(body[name]) for name in ("assignees", "labels") if name in body}
    return asked | ({"title": body["title"].strip()} if "title" in body else {})


def is_marked(item: Json, operation: str) -> bool:
    return str(item.get("body") or "").endswith(f"<!-- counterseal:{operation} -->")


async def comment_state(host: GitHub, number: int, operation: str) -> Json:
    """GitHub lists comments oldest first, so a new one is on one of the last pages."""
    last = (await host.need("issues_get", issue_number=number))["comments"] // PAGE + 1
    for page in range(last, max(last - 2, 0), -1):
        listed = await host.need(
            "issues_list-comments", issue_number=number, per_page=PAGE, page=page
        )
        if found := next((each for each in listed if is_marked(each, operation)), None):
            return {"id": found["id"], "comment": found["body"]}
    return {"exists": False}


def _names(names: Any) -> list[str]:
    return sorted({name.lower() for name in names})


FUNCTIONS = (github_asked, github_issue, github_issue_restored, github_new_issue)
