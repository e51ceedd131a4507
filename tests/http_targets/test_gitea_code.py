"""Files, pull requests and merges, against the real Gitea."""

import pytest

from gateway.connectors.http import connector
from gateway.operations.actions.undo import inverse
from gateway.operations.upstream import pinning

from .gitea import FILES
from .steps import CLASSES, approved, encoded, install, payload, undo

pytestmark = pytest.mark.extended

MERGE = {"Do": "merge"}


@pytest.fixture
def call(gitea_agent, repository):
    where = {"owner": "acme", "repo": repository.name}
    return lambda tool, **arguments: gitea_agent.call(f"git_{tool}", **where, **arguments)


@pytest.fixture
def pull(repository):
    head = repository.push("main", {"a.txt": "a\n"}, "Add a\n\nBecause.", new_branch="fix")
    repository.api("POST", "/pulls", {"title": "Fix", "head": "fix", "base": "main"})
    return head


def test_a_file_is_read_and_written_on_its_own_branch(gateway, call, repository):
    repository.push("main", {"README.md": "Ours\r\n"}, new_branch="fix/it")
    sha = call("repoGetContents", filepath="README.md", ref="fix/it").data["sha"]
    body = {"branch": "fix/it", "sha": sha, "content": encoded("\ufeffÉté\r\n")}
    held = call("repoUpdateFile", filepath="README.md", body=body)
    shown = payload(gateway, held)
    assert (shown.before["branch"], shown.before["/README.md"]) == ("fix/it", "Ours\r\n")
    assert shown.expected == {"branch": "fix/it", "/README.md": "\ufeffÉté\r\n"}
    assert shown.card["summary"] == f"Change README.md on fix/it in acme/{repository.name}"
    repository.push("fix/it", {"other.txt": "This makes nothing stale."})
    assert approved(gateway, held)["status"] == "verified"
    assert approved(gateway, undo(gateway, held))["status"] == "verified"
    assert repository.files("fix/it")["README.md"] == "Ours\r\n"
    assert repository.files() == FILES


def test_many_files_are_one_commit_and_one_undo(gateway, call, repository):
    files = [
        {"operation": "create", "path": "img/a b.png", "content": encoded(b"\x89PNG\0")},
        {"operation": "create", "path": "empty"},
        {"operation": "create", "path": "large.txt", "content": encoded("x" * 300_000)},
        {"operation": "rename", "path": "new.md", "from_path": "docs/old.md", "content": "eA=="},
        {"operation": "delete", "path": "README.md"},
    ]
    held = call("repoChangeFiles", body={"files": files})
    expected = payload(gateway, held).expected
    assert (expected["/new.md"], expected["/docs/old.md"]) == ("Old\nnews\n", None)
    assert [expected[p]["type"] for p in ("/img/a b.png", "/large.txt")] == [
        "binary file",
        "large file",
    ]
    assert approved(gateway, held)["status"] == "verified"
    assert set(repository.files()) == {"img/a b.png", "empty", "large.txt", "new.md"}
    assert approved(gateway, undo(gateway, held))["status"] == "verified"
    assert repository.files() == FILES


def test_a_move_to_a_new_branch_is_found_after_a_lost_reply(gateway, call, repository, gitea_relay):
    gitea_relay.lose_reply_to = lambda seen: seen.method == "PUT"
    body = {"new_branch": "fix", "from_path": "docs/old.md", "content": encoded("New\n")}
    held = call(
        "repoUpdateFile", filepath="new.md", body=body | {"sha": repository.sha("docs/old.md")}
    )
    assert (payload(gateway, held).before["branch"], payload(gateway, held).expected["branch"]) == (
        "main",
        "fix",
    )
    approved(gateway, held, "verified")
    assert repository.files("fix") == {"README.md": FILES["README.md"], "new.md": "New\n"}
    assert (repository.files(), len(gitea_relay.writes)) == (FILES, 1)


def test_a_changed_file_is_stale_and_a_binary_one_has_no_undo(gateway, call, repository):
    files = [{"operation": "upload", "path": "README.md", "content": encoded("Ours\n")}]
    held = call("repoChangeFiles", body={"files": files})
    repository.push("main", {"README.md": b"\0theirs"})
    assert approved(gateway, held)["status"] == "stale"
    gone = call("repoDeleteFile", filepath="README.md", body={"sha": repository.sha("README.md")})
    assert approved(gateway, gone)["status"] == "verified"
    assert inverse(gateway.operation(gone.id)) is None


@pytest.mark.parametrize(("lost", "status"), [("/branches/fix", "mismatch"), ("", "unverified")])
def test_a_missing_branch_or_repository_verifies_no_deletion(
    gateway, call, repository, gitea_relay, pull, lost, status
):
    def pretend(seen):
        if seen.method == "DELETE":
            repository.api("DELETE", lost)
            return 200, {}

    gitea_relay.before = pretend
    body = {"branch": "fix", "sha": repository.sha("README.md")}
    assert (
        approved(gateway, call("repoDeleteFile", filepath="README.md", body=body))["status"]
        == status
    )


def test_what_a_contract_could_not_show_is_refused(
    gateway, gitea_agent, call, repository, gitea_relay
):
    for tool, arguments in [
        ("repoMergePullRequest", {"index": 1, "body": MERGE | {"merge_when_checks_succeed": True}}),
        ("repoMergePullRequest", {"index": 1, "body": MERGE | {"force_merge": True}}),
        ("repoMergePullRequest", {"index": 1, "body": MERGE | {"delete_branch_after_merge": True}}),
        ("repoMergePullRequest", {"index": 1, "body": {"Do": "manually-merged"}}),
        ("repoCreatePullRequest", {"body": {"title": "x", "head": "guest:fix", "base": "main"}}),
        ("repoCreateFile", {"filepath": "a", "body": {"content": "not base64!"}}),
        (
            "repoChangeFiles",
            {"body": {"files": [{"operation": "delete", "path": "x/../README.md"}]}},
        ),
    ]:
        assert call(tool, **arguments).code == "invalid_arguments", arguments
    later = {"path": f"/repos/acme/{repository.name}/pulls/1/merge", "method": "POST"}
    body = MERGE | {"MERGE_WHEN_CHECKS_SUCCEED": True}
    assert gitea_agent.call("git_request", body=body, **later).code == "invalid_arguments"
    assert call("inspect_pull_request", number=1).code == "unknown_tool"
    twice = call("repoChangeFiles", body={"files": [{"operation": "upload", "path": "a"}] * 2})
    assert payload(gateway, twice).before is None
    assert gitea_relay.writes == []


def test_a_pull_request_is_found_after_a_lost_reply(gateway, call, repository, gitea_relay, pull):
    repository.push("main", {"b.txt": "b\n"}, new_branch="other")
    gitea_relay.lose_reply_to = lambda seen: seen.method == "POST"
    body = {"title": " Fix ", "head": "other", "base": "main", "assignees": ["Service"]}
    found = approved(gateway, call("repoCreatePullRequest", body=body), "verified")
    assert (found["observed"]["number"], len(repository.api("GET", "/pulls"))) == (2, 2)


def test_a_merge_shows_what_it_brings_and_is_pinned_to_it(
    gateway, call, repository, gitea_relay, pull
):
    repository.api("POST", f"/statuses/{pull}", {"context": "lint", "state": "failure"})
    repository.api("POST", f"/statuses/{pull}", {"context": "tests", "state": "pending"})
    held = call("repoMergePullRequest", index=1, body={"Do": "squash"})
    assert payload(gateway, held).before == {
        "title": "Fix",
        "state": "open",
        "merged": False,
        "head branch": "fix",
        "base branch": "main",
        "head": pull,
        "commits": [f"Add a ({pull})"],
        "changed files": ["a.txt"],
        "checks": ["lint: failure", "tests: pending"],
        "failing checks": ["lint"],
    }
    repository.api("POST", f"/statuses/{pull}", {"context": "tests", "state": "success"})
    busy = [(405, {"message": "Please try again later"})]
    gitea_relay.before = lambda seen: seen.method == "POST" and busy and busy.pop()
    assert approved(gateway, held)["status"] == "verified"
    assert gitea_relay.writes[-1].json == {"Do": "squash", "head_commit_id": pull}
    assert repository.files() == FILES | {"a.txt": "a\n"}


def test_a_push_a_failing_check_or_another_head_stops_a_merge(
    gateway, call, repository, gitea_relay, pull
):
    def merge(style, **more):
        return call("repoMergePullRequest", index=1, body={"Do": style, **more})

    held = merge("merge")
    head = repository.push("fix", {"evil": "x"})
    assert approved(gateway, held)["status"] == "stale"
    assert approved(gateway, merge("merge", head_commit_id=pull))["status"] == "stale"
    held = merge("squash")
    repository.api("POST", f"/statuses/{head}", {"context": "tests", "state": "error"})
    assert approved(gateway, held)["status"] == "stale"
    assert gitea_relay.writes == []
    gitea_relay.before = lambda seen: (
        seen.method == "POST" and repository.push("fix", {"late": "x"})
    )
    assert approved(gateway, merge("rebase"))["status"] in ("failed", "stale")
    assert repository.files() == FILES


def test_a_merge_of_another_head_is_not_verified(gateway, call, repository, gitea_relay, pull):
    """Even if the branch is then put back, which is all that the pull request's `head` shows."""

    def merge_more(seen):
        if seen.method == "POST":
            repository.push("fix", {"evil": "x"})
            repository.merge(1)
            repository.api("DELETE", "/branches/fix")
            repository.api("POST", "/branches", {"new_branch_name": "fix", "old_ref_name": pull})
            return 200, None

    gitea_relay.before = merge_more
    held = call("repoMergePullRequest", index=1, body=MERGE)
    assert approved(gateway, held)["status"] == "mismatch"
    assert repository.api("GET", "/pulls/1")["head"]["sha"] == pull


def test_a_target_pinned_before_these_tools_keeps_its_own_until_its_review(
    gateway, gitea, gitea_relay, repository, monkeypatch
):
    target = gitea_relay.target(pack="gitea", auth={"bearer": {"secret": "token"}})
    with monkeypatch.context() as released:
        released.delitem(connector.IMPORTERS, 2)
        agent = install(gateway, "git", target, secrets={"token": gitea.token})
        where = {"owner": "acme", "repo": repository.name}
        held = agent.call("git_issueCreateIssue", **where, body={"title": "Waiting"})
    # Another timeout gives new connectors, as a restart would, and moves no hash.
    grant = {"to": "group:staff", "target": "git", "classes": CLASSES, "resources": ["*"]}
    gateway.apply({"targets": {"git": target | {"timeout": "29s"}}, "grants": [grant]})

    state = pinning.refresh("default", "git")
    assert (state.suspended_at, state.has_newer_definitions) == (None, True)
    assert "git_repoCreateFile" not in agent.tools()
    gateway.pin("git")
    assert "git_repoCreateFile" in agent.tools()
    assert approved(gateway, held)["status"] == "verified"
