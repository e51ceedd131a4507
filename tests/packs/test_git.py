"""The git pack, against the real server."""

import subprocess

import pytest
from django.conf import settings

from gateway.catalog import review, rulebook, suggestions
from gateway.operations.actions import undo
from gateway.packs.git.output import git_branches, git_not_staged
from tests.support import programs

pytestmark = pytest.mark.extended


class Repository:
    def __init__(self, gateway, folder):
        self.gateway, self.folder, self.agent = gateway, folder, gateway.agent()
        folder.mkdir()
        self.git("init", "-b", "main")
        self.git("config", "user.name", "Test")
        self.git("config", "user.email", "test@example.com")
        (folder / "README").write_text("one\n")
        self.git("add", ".")
        self.git("commit", "-m", "Begin")

    def git(self, *arguments):
        return subprocess.check_output(["git", "-C", self.folder, *arguments], text=True).strip()

    def ask(self, tool, **arguments):
        return self.agent.call(f"git_{tool}", **{"repo_path": str(self.folder), **arguments})

    def finish(self, operation_id):
        self.gateway.approve(operation_id)
        return self.gateway.settled(operation_id)

    def run(self, tool, **arguments):
        return self.finish(self.ask(tool, **arguments).id)


@pytest.fixture
def repository(gateway, tmp_path):
    programs.require("git")
    target = {"kind": "mcp", "command": [programs.require("mcp-server-git")], "timeout": "120s"}
    classes = ["read", "write", "destructive"]
    gateway.install(
        {
            "targets": {"git": {**target, "pack": "git", "prefix": ""}},
            "grants": [
                {"to": "group:staff", "target": "git", "classes": classes, "resources": ["*"]}
            ],
        }
    )
    return Repository(gateway, tmp_path / "work")


def test_every_tool_has_a_contract_and_the_reads_pass_at_once(repository):
    book = rulebook.current("default")
    entries = review.of(book, "git", book.targets["git"].state.pinned).tools
    assert all(suggestions.is_classed(e.tool) and not e.findings for e in entries)
    assert all(e.tool.contract.observe for e in entries if e.tool.can_write)
    for tool, arguments, expected in [
        ("status", {}, "On branch main"),
        ("log", {}, "Begin"),
        ("show", {"revision": "HEAD"}, "+one"),
        ("branch", {"branch_type": "local"}, "* main"),
        ("diff", {"target": "HEAD"}, "Diff with HEAD"),
        ("diff_staged", {}, "Staged changes"),
        ("diff_unstaged", {}, "Unstaged changes"),
    ]:
        assert expected in repository.ask(tool, **arguments).text


def test_staging_and_committing_are_previewed_and_read_back(gateway, repository):
    (repository.folder / "notes").mkdir()
    for name in ("README", "notes/été.txt", "notes/other.txt"):
        (repository.folder / name).write_text("two\n")

    staging = repository.ask("add", files=["./README", f"{repository.folder}/notes/été.txt"])
    assert gateway.operation(staging.id).payload.before == {"not_staged": ["README", "notes/"]}
    assert repository.git("diff", "--cached") == ""
    assert repository.finish(staging.id)["status"] == "verified"

    commit = repository.ask("commit", message="Say two\n\nBecause.\n")
    payload = gateway.operation(commit.id).payload
    assert "+two" in payload.before["staged"]
    assert payload.card["summary"] == f"Commit README, notes/été.txt in {repository.folder}"
    done = repository.finish(commit.id)
    assert done["status"] == "verified"
    assert done["observed"]["commit"] == repository.git("rev-parse", "HEAD")
    assert repository.git("status", "--short") == "?? notes/other.txt"

    assert repository.run("commit", message="Say two\n\nBecause.\n")["status"] == "failed"
    assert repository.git("rev-list", "--count", "HEAD") == "2"


def test_a_commit_goes_stale_when_more_is_staged_and_a_reset_is_verified(repository):
    (repository.folder / "README").write_text("two\n")
    repository.git("add", ".")
    held = repository.ask("commit", message="Say two")
    (repository.folder / "README").write_text("three\n")
    repository.git("add", ".")

    assert repository.finish(held.id)["status"] == "stale"
    assert repository.git("rev-list", "--count", "HEAD") == "1"
    assert repository.run("reset")["status"] == "verified"
    assert repository.git("diff", "--cached") == ""


def test_branches_are_created_switched_and_switched_back(gateway, repository):
    assert repository.run("create_branch", branch_name="topic")["status"] == "verified"
    assert repository.run("create_branch", branch_name="topic")["status"] == "failed"
    switched = repository.run("checkout", branch_name="topic")
    assert (switched["status"], repository.git("branch", "--show-current")) == ("verified", "topic")

    back = undo.undo(gateway.caller("operator"), switched["operation_id"])
    assert repository.finish(back.id)["status"] == "verified"
    assert repository.git("branch", "--show-current") == "main"

    detached = repository.run("checkout", branch_name=repository.git("rev-parse", "HEAD"))
    assert detached["status"] == "unverified"


def test_paths_that_lead_elsewhere_are_refused(gateway, repository, tmp_path):
    (tmp_path / "link").symlink_to(settings.DATA_DIR)
    (tmp_path / "inner").symlink_to(repository.folder / ".git")
    for path, code in [
        (settings.DATA_DIR, "forbidden"),
        (settings.DATA_DIR / "below", "forbidden"),
        (settings.DATA_DIR.parent, "forbidden"),
        (tmp_path / "link", "forbidden"),
        (settings.DATA_DIR.parent / ".git", "invalid_arguments"),
        (tmp_path / "inner", "invalid_arguments"),
        ("/$HOME", "invalid_arguments"),
        ("work", "invalid_arguments"),
    ]:
        assert repository.ask("status", repo_path=str(path)).code == code, path
    for file in ("../outside", "/etc/hostname", ":(top)*", ""):
        assert repository.ask("add", files=[file]).code == "invalid_arguments", file
    assert gateway.events(kind="call") == gateway.events(kind="operation.filed") == []


def test_text_that_cannot_be_read_is_never_an_empty_state():
    with pytest.raises(ValueError, match="English"):
        git_not_staged("Sur la branche main\nFichiers non suivis:\n\ta", ["."])
    with pytest.raises(ValueError, match="branches"):
        git_branches("* \x1b[32mmain\x1b[m")
