from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connections

from tests.support import programs
from tests.support.bank import SECRETS
from tests.support.browser import DESKTOP, PHONE

SCREENS = {
    "phone-light": {"viewport": PHONE, "color_scheme": "light", "has_touch": True},
    "desktop-dark": {"viewport": DESKTOP, "color_scheme": "dark"},
}
TWO_FROM_FINANCE = {
    "name": "large-payments",
    "when": 'tool == "send_payment" && amount.minor > 500000',
    "then": "approve",
    "approvers": ["finance"],
    "quorum": 2,
    "release": "requester",
}
DAILY = {
    "name": "daily-payments",
    "when": 'tool == "send_payment"',
    "limit": {"minor": 2_000_000, "currency": "EUR"},
    "per": "day",
    "by": "operator",
}


@pytest.fixture
def config(bank):
    config = {**bank.configuration(), "rules": [TWO_FROM_FINANCE], "budgets": [DAILY]}
    config["targets"]["bank"]["tools"]["create_note"]["sensitive"] = ["text"]
    return config


@pytest.fixture
def agent(gateway, config):
    gateway.install(config, SECRETS)
    return gateway.agent()


@pytest.fixture
def handbook(gateway, config, tmp_path):
    """A folder behind the official filesystem server, beside the bank."""
    config["targets"]["files"] = {
        "kind": "mcp",
        "command": [programs.require("mcp-server-filesystem"), str(tmp_path)],
        "env": {"PATH": programs.environment()["PATH"]},
        "pack": "filesystem",
    }
    grant = {"to": "group:staff", "target": "files", "classes": ["read", "write"]}
    config["grants"].append({**grant, "resources": [f"{tmp_path}/*"]})
    gateway.install(config, SECRETS)
    return tmp_path


@pytest.fixture
def open_as(gateway, new_page):
    """Opens a page as someone. A script error or a CSP violation fails the test."""
    problems, pages = [], []

    def open_page(name, path="/", **options):
        page = new_page(**options)
        pages.append(page)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda m: "Content Security" in m.text and problems.append(m.text))
        # Django's test client cannot share a thread with Playwright's event loop.
        with ThreadPoolExecutor(1) as thread:
            session = thread.submit(gateway.client, name).result().cookies["sessionid"].value
            thread.submit(connections.close_all)
        page.context.add_cookies([{"name": "sessionid", "value": session, "url": gateway.url}])
        page.goto(gateway.url + path)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not problems


@pytest.fixture(params=SCREENS)
def visit(request, open_as):
    return lambda name, path="/": open_as(name, path, **SCREENS[request.param])
