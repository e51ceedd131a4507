"""The manual's examples run, and what it points to exists."""

import re
import subprocess
import sys

import pytest

from gateway.config import loading, safeyaml
from gateway.config.document import Document
from tests.support import programs
from tests.support.stack import Stack

ROOT = programs.ROOT
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "SECURITY.md"]
PAGES += sorted((ROOT / "docs").rglob("*.md"))
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "example",
    [
        pytest.param(block, id=f"{page.name}-{number}")
        for page in PAGES
        for number, block in enumerate(blocks(page, "yaml"))
        # The files of own.md refer to each other, and tests/packs runs them together.
        if "cases" not in safeyaml.load(block) and page.name != "own.md"
    ],
)
def test_a_configuration_example_is_valid(example):
    whole = example if "version" in safeyaml.load(example) else f"version: 1\n{example}"

    assert loading.parse(whole.encode()).document != Document(version=1)


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / path if path else page
        assert linked.exists(), path
        assert not anchor or anchor in anchors(linked), f"{path}#{anchor}"


@each_page
def test_named_files_and_tests_exist(page):
    named = r"`((?:tests|gateway|approvals|audit|benchmarks)/[\w/]+\.py)(?:::(\w+))?`"
    for path, test in re.findall(named, page.read_text()):
        source = (ROOT / path).read_text()
        assert not test or f"def {test}(" in source, test


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()

    assert [page.name for page in (ROOT / "docs").glob("*.md") if page.name not in readme] == []


@pytest.mark.extended
def test_getting_started_ends_with_a_verified_write(tmp_path):
    programs.require("mcp-server-filesystem")
    command = tmp_path / "bin/counterseal"
    command.parent.mkdir()
    command.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m gateway "$@"\n')
    command.chmod(0o755)
    file = tmp_path / "handbook/leave.md"
    with Stack(tmp_path) as stack:
        stack.environment["PATH"] = f"{command.parent}:{stack.environment['PATH']}"
        script = blocks(ROOT / "docs/getting-started.md", "sh")[1]
        options = {"env": stack.environment, "cwd": tmp_path, "text": True}
        token = subprocess.check_output(["sh", "-ec", script], **options).splitlines()[-1]
        stack.serve()
        agent = stack.agent(token)

        held = agent.call("files_write_file", path=str(file), content="Leave: 30 days\n")
        assert file.read_text() == "Leave: 25 days\n"
        stack.person("editor", "second long password").approve(held["operation_id"])

        agent.wait(held["operation_id"], "verified")
        stack.batch(["doctor"], ["audit", "verify"])
    assert file.read_text() == "Leave: 30 days\n"
