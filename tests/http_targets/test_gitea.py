"""The Gitea pack, against the real server."""

import itertools

import pytest

from gateway import packs

from .loopback import Relay
from .steps import approved, install, payload, undo

pytestmark = pytest.mark.extended

_names = (f"site-{number}" for number in itertools.count())


@pytest.fixture
def relay(gitea):
    with Relay(gitea.port) as running:
        yield running


@pytest.fixture
def repo(gitea):
    name = next(_names)
    gitea.api("POST", "/orgs/acme/repos", {"name": name, "auto_init": True, "private": True})
    gitea.api("POST", f"/repos/acme/{name}/issues", {"title": "First"})
    return name


@pytest.fixture
def agent(gateway, gitea, relay):
    target = relay.target(pack="gitea", raw=True, auth={"bearer": {"secret": "token"}})
    return install(gateway, "git", target, resources=["acme/*"], secrets={"token": gitea.token})


@pytest.fixture
def call(agent, repo):
    return lambda tool, **arguments: agent.call(f"git_{tool}", owner="acme", repo=repo, **arguments)


def test_the_other_ways_to_make_a_repository_are_no_easier(gateway, gitea, agent, repo):
    body = {"name": f"{repo}-b"}
    older = agent.call("git_request", method="POST", path="/org/acme/repos", body=body)
    assert approved(gateway, older)["status"] == "verified"
    assert gitea.api("GET", f"/repos/acme/{repo}-b")["private"] is True
    fork = agent.call("git_request", method="POST", path=f"/repos/acme/{repo}/forks", body=body)
    assert gateway.operation(fork.id).klass == "operate"


def test_the_pack_picks_its_tools_and_grants_are_per_repository(gateway, agent, repo):
    listed = {name.removeprefix("git_") for name in agent.tools() if name.startswith("git_")}
    picked = packs.contracts("gitea").keys() - packs.module("gitea").UNPICKED
    assert listed == {*picked, *packs.additions("gitea")["tools"], "request"}
    assert agent.call("git_repoGet", owner="ACME", repo=repo.upper()).data["name"] == repo
    assert agent.call("git_repoGet", owner="guest", repo=repo).code == "forbidden"
    as_guest = agent.call("git_request", method="GET", path="/anything", query={"sudo": "guest"})
    assert as_guest.code == "invalid_arguments"
    merge = {"path": f"/repos/acme/{repo}/pulls/1/merge", "body": {"Do": "merge"}}
    assert (
        gateway.operation(agent.call("git_request", method="POST", **merge).id).klass == "operate"
    )


def test_a_patch_that_gitea_accepts_and_ignores_is_never_verified(gateway, call, gitea, repo):
    assert call("issueEditIssue", index=1, body={"titel": "New"}).code == "invalid_arguments"
    emptied = approved(gateway, call("issueEditIssue", index=1, body={"title": ""}))
    assert (emptied["status"], emptied["result"]["isError"]) == ("mismatch", False)
    moved = approved(gateway, call("repoEdit", body={"default_branch": "missing"}))
    assert (moved["status"], moved["result"]["isError"]) == ("mismatch", False)
    assert gitea.api("GET", f"/repos/acme/{repo}/issues/1")["title"] == "First"
    assert gitea.api("GET", f"/repos/acme/{repo}")["default_branch"] == "main"


def test_an_issue_and_a_comment_whose_replies_are_lost_are_found_not_resent(
    gateway, call, relay, gitea, repo
):
    relay.lose_reply_to = lambda seen: seen.method == "POST"
    # It has the title of an older issue, which must not be taken for it.
    found = approved(gateway, call("issueCreateIssue", body={"title": "First"}), "verified")
    assert found["result"] is None
    assert call("issueCreateIssue", body={"title": "First"}).envelope["replayed"]
    approved(gateway, call("issueCreateComment", index=1, body={"body": "Seen"}), "verified")
    assert len(relay.writes) == 2
    assert len(gitea.api("GET", f"/repos/acme/{repo}/issues")) == 2
    assert len(gitea.api("GET", f"/repos/acme/{repo}/issues/1/comments")) == 1


def test_an_issue_is_opened_edited_and_deleted(gateway, call, gitea, repo):
    body = {"title": " Broken link ", "body": "On page 2", "assignees": ["Service"]}
    assert approved(gateway, call("issueCreateIssue", body=body))["status"] == "verified"
    held = call("issueEditIssue", index=2, body={"state": "closed", "assignees": []})
    before = {"title": "Broken link", "state": "open", "assignees": ["service"]}
    assert payload(gateway, held).before == before
    gitea.api("POST", f"/repos/acme/{repo}/issues/2/comments", {"body": "Changes updated_at"})
    assert approved(gateway, held)["status"] == "verified"
    assert approved(gateway, undo(gateway, held))["status"] == "verified"
    assert gitea.api("GET", f"/repos/acme/{repo}/issues/2")["state"] == "open"
    assert approved(gateway, call("issueDelete", index=2))["status"] == "verified"
    assert gitea.api("GET", f"/repos/acme/{repo}/issues/2") is None


def test_a_branch_with_a_slash_is_made_deleted_raw_and_restored(gateway, agent, call, gitea, repo):
    path = f"/repos/acme/{repo}/branches/fix/link"
    made = call("repoCreateBranch", body={"new_branch_name": "fix/link"})
    assert approved(gateway, made)["status"] == "verified"
    held = agent.call("git_request", method="DELETE", path=path)
    assert gateway.operation(held.id).tool == "repoDeleteBranch"
    assert approved(gateway, held)["status"] == "verified"
    assert gitea.api("GET", path) is None
    assert approved(gateway, undo(gateway, held))["status"] == "verified"
    assert gitea.api("GET", path)["commit"]["id"] == payload(gateway, held).before["commit"]


def test_a_collaborator_gets_read_access_unless_more_is_asked(gateway, call, gitea, repo):
    path = f"/repos/acme/{repo}/collaborators"
    held = call("repoAddCollaborator", collaborator="guest")
    assert gateway.operation(held.id).klass == "operate"
    assert approved(gateway, held)["status"] == "verified"
    assert gitea.api("GET", f"{path}/guest/permission")["permission"] == "read"
    removed = call("repoDeleteCollaborator", collaborator="guest")
    assert approved(gateway, removed)["status"] == "verified"
    assert gitea.api("GET", path) == []


def test_a_repository_is_private_until_publishing_it_is_approved(gateway, agent, gitea):
    made = agent.call("git_createOrgRepo", org="acme", body={"name": "Notes"})
    assert approved(gateway, made)["status"] == "verified"
    assert gitea.api("GET", "/repos/acme/notes")["private"]
    held = agent.call("git_repoEdit", owner="acme", repo="notes", body={"private": False})
    assert [gateway.operation(each.id).klass for each in (made, held)] == ["write", "operate"]
    assert approved(gateway, held)["status"] == "verified"
    deleted = agent.call("git_repoDelete", owner="acme", repo="notes")
    assert approved(gateway, deleted)["status"] == "verified"
    assert gitea.api("GET", "/repos/acme/notes") is None
