"""A branch, three files, a pull request and a merge as one plan, against the real Gitea."""

import os

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, assert_accessible, sign_in

from .gitea import FILES
from .steps import approved, encoded, statuses

pytestmark = pytest.mark.extended

AFTER = {"README.md": "# Site\n\nOpen from 8 to 6.\n", "docs/hours.md": "# Hours\n\n8 to 6\n"}
NUMBER = {"$from": "pull", "pointer": "/number"}


@pytest.fixture
def steps(repository):
    def step(name, tool, **arguments):
        arguments |= {"owner": "acme", "repo": repository.name}
        return {"id": name, "tool": f"git_{tool}", "arguments": arguments}

    def file(name, tool, path, message):
        body = {"branch": "hours", "message": message}
        body |= {"content": encoded(AFTER[path])} if path in AFTER else {}
        body |= {"sha": repository.sha(path)} if path in FILES else {}
        return step(name, tool, filepath=path, body=body)

    pull = {"title": "New hours", "head": "hours", "base": "main"}
    listed = [
        step("branch", "repoCreateBranch", body={"new_branch_name": "hours"}),
        file("create", "repoCreateFile", "docs/hours.md", "Add the hours"),
        file("update", "repoUpdateFile", "README.md", "Open earlier"),
        file("delete", "repoDeleteFile", "docs/old.md", "Drop old news"),
        step("pull", "repoCreatePullRequest", body=pull),
        step("merge", "repoMergePullRequest", index=NUMBER, body={"Do": "merge"}),
        step("tidy", "repoDeleteBranch", branch="hours"),
    ]
    return {each["id"]: each for each in listed}


@pytest.fixture
def submit(gitea_agent, steps):
    def submit(names="branch create update delete pull merge", **options):
        chosen = [steps[name] for name in names.split()]
        return gitea_agent.call("submit_plan", title="New opening hours", steps=chosen, **options)

    return submit


def push_before(relay, repository, method, ending):
    def push(seen):
        if seen.method == method and seen.path.endswith(ending):
            repository.push("hours", {"evil": "x"}, "Drop old news (made by this plan)")

    relay.before = push


def look(page, name):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert_accessible(page)
    if folder := os.environ.get("COUNTERSEAL_TEST_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png", full_page=True)


def test_one_page_shows_three_diffs_and_one_decision_merges_them(
    gateway, submit, repository, new_page
):
    held = submit()
    page = sign_in(new_page(viewport=PHONE), gateway.url, "approver", gateway.password)
    page.goto(f"{gateway.url}/operations/{held.id}/")
    look(page, "gitea-plan")
    for path, line in {
        "/docs/hours.md": "# Hours",
        "/README.md": "Open from 8 to 6.",
        "/docs/old.md": "news",
    }.items():
        diff = page.locator(".diff-head", has_text=path).locator("+ .diff").first
        expect(diff).to_be_visible()
        expect(diff).to_contain_text(line)
        expect(diff).not_to_contain_text("\\n")
    expect(page.get_by_text("Open earlier (made by this plan)").first).to_be_attached()
    assert repository.head("hours") is None

    page.get_by_role("button", name="Approve").click()

    assert statuses(gateway.settled(held.id)) == ["verified"] * 6
    assert repository.files() == AFTER


def test_an_existing_branch_is_added_to_merged_and_deleted(gateway, submit, steps, repository):
    repository.push("main", {"theirs": "x"}, new_branch="hours")
    steps["merge"]["arguments"]["index"] = 1
    ended = approved(gateway, submit("create update delete pull merge tidy"))
    assert statuses(ended) == ["verified"] * 6
    assert (repository.files(), repository.head("hours")) == (AFTER | {"theirs": "x"}, None)


def test_after_a_push_before_approval_nothing_runs(gateway, submit, repository, gitea_relay):
    repository.push("main", {"theirs": "x"}, new_branch="hours")
    held = submit("create update delete pull merge")
    repository.push("hours", {"evil": "x"})
    assert approved(gateway, held)["status"] == "stale"
    assert (repository.files(), gitea_relay.writes) == (FILES, [])


@pytest.mark.parametrize("moment", [("PUT", "README.md"), ("POST", "/merge")])
def test_a_push_while_it_runs_never_reaches_main(gateway, submit, repository, gitea_relay, moment):
    push_before(gitea_relay, repository, *moment)
    ended = approved(gateway, submit())
    assert (ended["status"], statuses(ended)[:5]) == ("stopped", ["verified"] * 5)
    assert repository.files() == FILES


def test_a_branch_with_someone_elses_commit_is_not_deleted(
    gateway, submit, repository, gitea_relay
):
    repository.push("main", {"theirs": "x"}, new_branch="hours")
    push_before(gitea_relay, repository, "PUT", "README.md")
    assert approved(gateway, submit("create update tidy"))["status"] == "stopped"
    assert "evil" in repository.files("hours")


def test_steps_whose_replies_are_lost_are_sent_once_and_merged(
    gateway, submit, repository, gitea_relay
):
    # Gitea's "try again later" cannot be told from a merge once it is lost.
    gitea_relay.lose_reply_to = lambda seen: seen.method != "GET" and "/merge" not in seen.path
    ended = approved(gateway, submit(), "verified", "stopped")
    assert statuses(ended) == ["verified"] * 6
    assert len([seen for seen in gitea_relay.writes if "/merge" not in seen.path]) == 5
    assert repository.files() == AFTER


def test_a_lost_reply_does_not_make_another_commit_the_plans(
    gateway, submit, repository, gitea_relay
):
    def push_and_lose(seen):
        return seen.method == "DELETE" and repository.push("hours", {"evil": "x"})

    gitea_relay.lose_reply_to = push_and_lose
    assert approved(gateway, submit(), "verified", "stopped")["status"] == "stopped"
    assert repository.files() == FILES


@pytest.mark.parametrize("names", ["branch create update delete pull", "create update delete pull"])
def test_on_failure_the_files_and_a_new_branch_are_undone(
    gateway, submit, steps, repository, names
):
    existing = "branch" not in names
    if existing:
        repository.api("POST", "/branches", {"new_branch_name": "hours"})
    steps["pull"]["arguments"]["body"]["base"] = "missing"
    assert approved(gateway, submit(names, on_failure="undo"))["status"] == "stopped"
    assert repository.files("hours") == FILES if existing else repository.head("hours") is None
    assert repository.files() == FILES


def test_a_merge_that_cannot_be_foreseen_is_refused(submit, steps, gitea_relay):
    steps["pull"]["arguments"]["body"]["head"] = {"$from": "branch", "pointer": "/name"}
    assert submit().code == "target_unavailable"
    assert gitea_relay.writes == []
