"""The official SDKs connect knowing only the address, while Chromium signs in and consents.

Each client prints {"authorize": URL} and then reads the address at which the browser arrived.
After each call it prints {"text": ..., "refresh_token": ...}.
"""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.signin.helpers import PASSWORD, query_of
from tests.support import programs
from tests.support.browser import assert_accessible

pytestmark = pytest.mark.extended

HERE = Path(__file__).parent
READ = {"name": "bank_get_account", "arguments": {"account": "acme-1"}}


@contextmanager
def running(sdk, **plan):
    command, folder = [sys.executable, HERE / "sdk_client.py", json.dumps(plan)], None
    if sdk != "python":
        script = (HERE / "sdk_client.mjs").read_text()
        package = f"@modelcontextprotocol/{sdk}"
        command = [programs.require("node"), "--input-type=module", "-e", script]
        command, folder = (
            [*command, json.dumps(plan), package],
            programs.require_node_package(package),
        )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 1, "text": True}
    with subprocess.Popen(command, cwd=folder, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def heard(client):
    return json.loads(client.stdout.readline())


def sign_in_and_name(page, url, agent):
    page.goto(url)
    page.fill("[name=login]", "operator")
    page.fill("[name=password]", PASSWORD)
    page.press("[name=password]", "Enter")
    page.get_by_label("Agent name").fill(agent)
    page.get_by_label("Read only").check()


def allow(page, client, callback):
    page.get_by_role("button", name="Allow").click()
    page.wait_for_url(f"{callback}?*")
    print(page.url, file=client.stdin)


@pytest.mark.parametrize(
    ("sdk", "path", "by_document"),
    [
        ("python", "/mcp", False),
        ("python", "/mcp/", True),
        ("client", "/mcp", True),
        ("client", "/mcp/", False),
    ],
)
def test_a_client_connects_refreshes_and_steps_up(site, page, callback, sdk, path, by_document):
    document = f"https://127.0.0.1:{site.publisher.server_port}/{sdk}.json" if by_document else None
    metadata = {"client_name": "SDK client", "redirect_uris": ["http://127.0.0.1/callback"]}
    site.publisher.documents[f"/{sdk}.json"] = (200, {"client_id": document, **metadata}, {})
    note = {"name": "bank_create_note", "arguments": {"account": "acme-1", "text": sdk + path}}
    calls = [READ, "expire", READ, note]
    with running(
        sdk, url=site.url + path, redirect=callback, document=document, calls=calls
    ) as app:
        first = heard(app)["authorize"]
        assert (query_of(first)["client_id"] == document) is by_document
        sign_in_and_name(page, first, f"{sdk}-agent")
        allow(page, app, callback)

        before, after = heard(app), heard(app)
        assert json.loads(before["text"])["limit"] == site.bank.limit("acme-1")
        assert before["text"] == after["text"] and before["refresh_token"] != after["refresh_token"]

        second = heard(app)["authorize"]
        assert {"read", "write"} <= set(query_of(second)["scope"].split())
        page.goto(second)
        expect(page.get_by_label("Agent name")).to_have_value(f"{sdk}-agent")
        page.get_by_label("Read, and ask for changes").check()
        allow(page, app, callback)
        assert json.loads(heard(app)["text"])["status"] == "pending"
    assert not site.bank.effects()


def test_the_older_typescript_sdk_gets_its_classes_at_the_first_consent(site, page, callback):
    """It cannot step up: it answers the 403 with a refresh, which never widens a token."""
    note = {"name": "bank_create_note", "arguments": {"account": "acme-1", "text": "older"}}
    calls = [READ, "expire", note]
    with running("sdk", url=f"{site.url}/mcp/", redirect=callback, calls=calls) as app:
        sign_in_and_name(page, heard(app)["authorize"], "older-agent")
        page.get_by_label("Read, and ask for changes").check()
        allow(page, app, callback)
        read, held = heard(app), heard(app)
    assert json.loads(read["text"])["limit"] == site.bank.limit("acme-1")
    assert json.loads(held["text"])["status"] == "pending"
    assert read["refresh_token"] != held["refresh_token"]


def test_a_client_that_cannot_step_up_writes_once_it_is_widened_under_my_agents(
    site, page, callback
):
    note = {"name": "bank_create_note", "arguments": {"account": "acme-1", "text": "widened"}}
    calls = [READ, "pause", note, "expire", note]
    with running("sdk", url=f"{site.url}/mcp", redirect=callback, calls=calls) as app:
        sign_in_and_name(page, heard(app)["authorize"], "reader")
        allow(page, app, callback)
        before = heard(app)

        page.goto(f"{site.url}/agents/")
        page.get_by_role("link", name="Change reader").click()
        page.get_by_label("Read, and ask for changes").check()
        assert_accessible(page)
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_text("Saved.")).to_be_visible()
        print(file=app.stdin)

        held, after_refresh = heard(app), heard(app)
    assert before["refresh_token"] == held["refresh_token"] != after_refresh["refresh_token"]
    assert {json.loads(each["text"])["status"] for each in (held, after_refresh)} == {"pending"}
