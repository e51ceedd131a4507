"""The GitHub pack, against a stand-in that GitHub's official description checks."""

import pytest

from gateway import packs
from gateway.connectors.http import operations
from gateway.connectors.http.document import Document

from . import github_description
from .github import LINK, TOKEN, GitHub, blob_sha
from .steps import approved, encoded, install, payload, statuses, undo

pytestmark = pytest.mark.extended

WRITE, README = "repos_create-or-update-file-contents", b"one\ntwo\n"


@pytest.fixture
def github(request):
    with GitHub(getattr(request, "param", "")) as running:
        yield running
    assert not running.faults, running.faults[0]


@pytest.fixture
def agent(gateway, github):
    return install(gateway, "gh", github.target(), resources=["acme/*"], secrets={"token": TOKEN})


@pytest.fixture
def call(agent):
    return lambda tool, **arguments: agent.call(
        f"gh_{tool}", owner="Acme", repo="SITE", **arguments
    )


@pytest.fixture
def pull(github):
    github.refs["heads/fix"] = github.refs["heads/main"]
    github.pulls_create({"title": "Fix", "head": "fix", "base": "main"})
    return github.push("fix", "a.txt", b"a\n", "Add a\n\nBecause.")


def test_the_packs_document_says_nothing_that_githubs_does_not():
    official = github_description.load()
    document = Document(packs.module("github").OPENAPI.read_bytes())
    assert {each.name for each in operations.read(document)} == set(packs.contracts("github"))
    for path, item in document.root["paths"].items():
        for method in item.keys() - {"parameters"}:
            name, ours = item[method]["operationId"], item[method]
            assert official.operations[name][:2] == (method.upper(), path)
            theirs = official.parameters(name)
            for parameter in [*item["parameters"], *ours.get("parameters", ())]:
                assert theirs[parameter["name"]]["in"] == parameter["in"]
                allowed = official.follow(theirs[parameter["name"]]["schema"]).get("enum")
                assert not allowed or set(parameter["schema"]["enum"]) <= set(allowed)
            if schema := official.body_schema(name):
                body = ours["requestBody"]["content"]["application/json"]["schema"]
                assert body["properties"].keys() <= schema["properties"].keys()
                assert set(body.get("required", ())) >= set(schema.get("required", ()))


@pytest.mark.parametrize("github", ["", "/api/v3"], indirect=True)
def test_a_file_is_changed_and_restored(gateway, call, github):
    sha = call("repos_get-content", path="README.md").data["sha"]
    body = {"message": "Say three", "content": encoded("one\nthree\n"), "sha": sha}
    held = call(WRITE, path="README.md", body=body)
    assert payload(gateway, held).before["/README.md"] == "one\ntwo\n"
    assert payload(gateway, held).expected == {"branch": "main", "/README.md": "one\nthree\n"}
    assert approved(gateway, held)["status"] == "verified"
    assert github.files("main") == {"README.md": b"one\nthree\n"}
    assert approved(gateway, undo(gateway, held))["status"] == "verified"
    assert github.files("main") == {"README.md": README}


def test_a_new_file_is_undone_by_deleting_it_and_a_link_is_seen_as_one(gateway, call, github):
    made = call(WRITE, path="docs/a b.md", body={"message": "Add", "content": encoded("a\n")})
    assert approved(gateway, made)["status"] == "verified"
    assert approved(gateway, undo(gateway, made))["status"] == "verified"
    assert github.files("main") == {"README.md": README}
    github.push("main", "link", b"README.md", mode=LINK)
    held = call("repos_delete-file", path="link", body={"message": "Remove", "sha": "0"})
    assert payload(gateway, held).before["/link"]["type"] == "link"


def test_writes_that_are_accepted_and_ignored_are_never_verified(gateway, call, github, pull):
    github.issues_create({"title": "First"})
    github.ignores_writes = True
    for tool, arguments in {
        "repos_delete-file": {
            "path": "README.md",
            "body": {"message": "x", "sha": blob_sha(README)},
        },
        "git_delete-ref": {"ref": "heads/fix"},
        "pulls_merge": {"pull_number": 1},
        "issues_update": {"issue_number": 2, "body": {"labels": ["bug"]}},
    }.items():
        assert approved(gateway, call(tool, **arguments))["status"] == "mismatch", tool


def test_a_repository_that_drops_out_of_sight_verifies_no_deletion(gateway, call, github, pull):
    github.ignores_writes = True
    github.before = lambda name: setattr(
        github, "visible", name == "git/delete-ref" or not github.writes
    )
    assert approved(gateway, call("git_delete-ref", ref="heads/fix"))["status"] == "unverified"
    assert "heads/fix" in github.refs


def test_what_a_contract_could_not_show_is_refused(agent, call, github):
    head, file = github.refs["heads/main"], {"message": "x", "content": ""}
    for tool, arguments in [
        (WRITE, {"path": "a", "body": file | {"branch": "refs/heads/main"}}),
        (WRITE, {"path": "a", "body": file | {"content": "not base64!"}}),
        (WRITE, {"path": "../a", "body": file}),
        ("git_create-ref", {"body": {"ref": "refs/tags/v1", "sha": head}}),
        ("git_delete-ref", {"ref": "tags/v1"}),
        ("pulls_create", {"body": {"title": "x", "head": "other:fix", "base": "main"}}),
    ]:
        assert call(tool, **arguments).code == "invalid_arguments", arguments
    assert agent.call("gh_repos_get", owner="other", repo="site").code == "forbidden"
    assert agent.call("gh_repos_get", owner="acme", repo="site.git").code == "invalid_arguments"
    assert not [name for name in agent.tools() if "inspect" in name]
    assert github.seen == []


def test_a_branch_is_made_deleted_and_restored(gateway, call, github):
    head = github.refs["heads/main"]
    made = call("git_create-ref", body={"ref": "refs/heads/fix/link", "sha": head})
    assert approved(gateway, made)["status"] == "verified"
    deleted = call("git_delete-ref", ref="heads/fix/link")
    assert approved(gateway, deleted)["status"] == "verified"
    assert "heads/fix/link" not in github.refs
    assert approved(gateway, undo(gateway, deleted))["status"] == "verified"
    assert github.refs["heads/fix/link"] == head


def test_a_merge_shows_what_it_brings_and_is_pinned_to_it(gateway, call, github, pull):
    run = {"head_sha": pull, "name": "lint", "status": "completed", "conclusion": "failure"}
    github.check_runs.append(run)
    held = call("pulls_merge", pull_number=1)
    before = payload(gateway, held).before
    assert (before["commits"], before["changed files"]) == ([f"Add a ({pull})"], ["a.txt"])
    assert (before["checks"], before["failing checks"]) == (["lint: failure"], ["lint"])
    assert approved(gateway, held)["status"] == "verified"
    assert github.writes[0].json == {"merge_method": "merge", "sha": pull}
    assert "a.txt" in github.files("main")


def test_a_push_after_the_last_read_is_not_merged(gateway, call, github, pull):
    github.before = lambda name: name == "pulls/merge" and github.push("fix", "evil", b"x")
    assert approved(gateway, call("pulls_merge", pull_number=1))["status"] == "failed"
    assert github.files("main") == {"README.md": README}


def test_what_is_made_is_found_after_a_lost_reply_and_not_sent_again(gateway, call, github, pull):
    github.issues_create({"title": "First"})
    github.comments += [(2, {"id": number, "body": "Old"}) for number in range(199)]
    github.lose_reply_to = lambda seen: seen.method != "GET"
    for tool, arguments in {
        "issues_create": {"body": {"title": "First", "labels": ["Bug"]}},
        "issues_create-comment": {"issue_number": 2, "body": {"body": "Seen"}},
        "pulls_create": {"body": {"title": "Fix", "head": "fix", "base": "main"}},
        "repos_create-release": {"body": {"tag_name": "v1", "name": "One"}},
        "pulls_merge": {"pull_number": 1},
    }.items():
        assert approved(gateway, call(tool, **arguments), "verified")["result"] is None
    assert len(github.writes) == 5


def test_an_issue_is_opened_closed_and_reopened(gateway, call, github):
    made = approved(gateway, call("issues_create", body={"title": "Broken", "assignees": ["Ann"]}))
    assert (made["status"], made["observed"]["number"]) == ("verified", 1)
    held = call(
        "issues_update", issue_number=1, body={"state": "closed", "state_reason": "completed"}
    )
    assert approved(gateway, held)["status"] == "verified"
    assert approved(gateway, undo(gateway, held))["status"] == "verified"
    assert github.issues[1]["state"] == "open"


def test_a_release_is_of_the_commit_that_was_shown(gateway, call, github):
    held = call("repos_create-release", body={"tag_name": "v1"})
    draft = call("repos_create-release", body={"tag_name": "v0", "draft": True})
    assert [gateway.operation(each.id).klass for each in (held, draft)] == ["operate", "write"]
    assert approved(gateway, draft)["status"] == "verified"
    first, later = github.refs["heads/main"], github.push("main", "late", b"x")
    assert approved(gateway, held)["status"] == "stale"
    github.refs["tags/v2"] = first
    elsewhere = call("repos_create-release", body={"tag_name": "v2", "target_commitish": later})
    assert approved(gateway, elsewhere)["status"] == "mismatch"
    assert "tags/v1" not in github.refs


def test_a_workflow_is_verified_only_by_the_run_that_github_names(gateway, call, github):
    def run(**body):
        held = call("actions_create-workflow-dispatch", workflow_id="deploy.yml", body=body)
        assert gateway.operation(held.id).klass == "operate"
        return approved(gateway, held)["status"]

    assert run(ref="main", inputs={"to": "staging"}) == "verified"
    assert run(ref="main", return_run_details=False) == "unverified"
    github.lose_reply_to = lambda seen: seen.method == "POST"
    assert run(ref="main") == "unknown"
    assert len(github.runs) == 3


def plan(agent, github, up_to=None, **options):
    def step(name, tool, **arguments):
        arguments |= {"owner": "acme", "repo": "site"}
        return {"id": name, "tool": f"gh_{tool}", "arguments": arguments}

    def file(message, **body):
        return {"branch": "fix", "message": message} | body

    head = github.refs["heads/main"]
    steps = [
        step("branch", "git_create-ref", body={"ref": "refs/heads/fix", "sha": head}),
        step("add", WRITE, path="docs/a.md", body=file("Add a", content=encoded("a\n"))),
        step(
            "drop", "repos_delete-file", path="README.md", body=file("Drop", sha=blob_sha(README))
        ),
        step("pull", "pulls_create", body={"title": "Fix", "head": "fix", "base": "main"}),
        step("merge", "pulls_merge", pull_number={"$from": "pull", "pointer": "/number"}),
        step("tidy", "git_delete-ref", ref="heads/fix"),
        step("release", "repos_create-release", body={"tag_name": "v1"}),
    ]
    return agent.call("submit_plan", title="Move the readme", steps=steps[:up_to], **options)


def test_a_plan_goes_from_a_new_branch_to_a_release(gateway, agent, github):
    assert statuses(approved(gateway, plan(agent, github))) == ["verified"] * 7
    assert github.files("main") == {"docs/a.md": b"a\n"}
    assert github.refs == dict.fromkeys(["heads/main", "tags/v1"], github.refs["heads/main"])


@pytest.mark.parametrize("moment", ["repos/delete-file", "pulls/create"])
def test_a_plan_merges_no_commit_but_its_own(gateway, agent, github, moment):
    forged = "Drop (made by this plan)"
    github.before = lambda name: name == moment and github.push("fix", "docs/a.md", b"x", forged)
    ended = approved(gateway, plan(agent, github))
    assert (ended["status"], statuses(ended).count("verified")) == ("stopped", 4)
    assert github.files("main") == {"README.md": README}


@pytest.mark.parametrize("pushed", [False, True])
def test_a_plan_that_needs_nobody_merges_only_its_own_commits_too(gateway, github, pushed):
    rules = [{"name": "all", "when": "true", "then": "allow"}]
    target = github.target() | {"tools": {"pulls_merge": {"class": "write"}}}
    agent = install(gateway, "gh", target, rules=rules, secrets={"token": TOKEN})
    if pushed:
        github.before = lambda name: name == "pulls/create" and github.push("fix", "evil", b"x")

    ended = gateway.settled(plan(agent, github, up_to=5).id)

    assert ended["status"] == ("stopped" if pushed else "verified")
    assert github.files("main") == ({"README.md": README} if pushed else {"docs/a.md": b"a\n"})
