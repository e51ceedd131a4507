"""The console in Chromium. Set SCREENSHOTS to a folder to keep a picture of each page."""

import os

import pytest
from playwright.sync_api import expect

from gateway.catalog import rulebook
from gateway.operations.control import revocation
from gateway.operations.setup import configuration
from tests.support.browser import DESKTOP, PHONE, assert_accessible, sign_in

from .helpers import set_limit, token_id, user_id, works

pytestmark = pytest.mark.usefixtures("installed")


@pytest.fixture
def owner(gateway):
    gateway.add("owner", ["admin", "operator"], ["staff"])
    return gateway.agent("owner", "claude-code")


def press(page, name, role="button"):
    with page.expect_navigation():
        page.get_by_role(role, name=name).first.click()


def every_page(page, gateway, owner):
    """Goes to each, and yields its name."""

    def go(path):
        page.goto(gateway.url + path)
        return path

    yield go("/people/invite/")
    page.check("[value=approver]")
    press(page, "Create a link")
    yield "invited"
    yield from map(go, ["/people/", "/people/groups/", "/people/grants/", "/people/tokens/"])
    yield go("/people/access/?operator=teammate&agent=nightly")
    yield go(f"/people/{user_id('teammate')}/")
    press(page, "Create a recovery link")
    yield "recovery"
    yield from map(go, ["/agents/", "/agents/new/"])
    page.fill("[name=agent]", "report")
    press(page, "Create")
    yield "issued"
    yield go(f"/agents/{token_id(owner)}/")
    yield go("/configuration/")
    source = page.input_value("#source")
    page.fill("#source", source.replace('"quorum"', '"quorom"'))
    press(page, "Review changes")
    yield "mistake"
    page.fill("#source", source.replace('"quorum": 2', '"quorum": 9'))
    press(page, "Review changes")
    yield "review"
    yield from map(go, ["/configuration/versions/", "/configuration/versions/1/"])
    yield from map(go, ["/configuration/secrets/", "/control/"])
    yield go("/control/revoke/?kind=operator&name=operator")
    press(page, "Revoke now")
    yield "revoked"


@pytest.mark.timeout(900)
@pytest.mark.parametrize(("viewport", "scheme"), [(DESKTOP, "light"), (PHONE, "dark")])
def test_every_page_is_accessible_and_fits(gateway, new_page, owner, viewport, scheme):
    ran = gateway.agent().call("bank_send_payment", account="acme-1", to="bob", cents=125000)
    gateway.approve(ran.id)
    gateway.settled(ran.id)
    set_limit(gateway.agent(), "acme-3"), set_limit(owner)
    gateway.token("teammate", "nightly", ["read", "write"]), gateway.token(agent="old-script")
    revocation.revoke("default", "agent", "old-script", actor="host")
    page = sign_in(new_page(viewport=viewport), gateway.url, "owner", gateway.password)
    page.emulate_media(color_scheme=scheme)
    page.on("dialog", lambda dialog: dialog.accept())
    errors = []
    page.on("pageerror", lambda error: errors.append(error))

    for number, name in enumerate(every_page(page, gateway, owner)):
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/console-{scheme}-{number:02}.png", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"], name
        assert_accessible(page)
    assert errors == []


def test_a_mistakes_link_selects_its_line(gateway, page, owner):
    sign_in(page, gateway.url, "owner", gateway.password).goto(f"{gateway.url}/configuration/")
    page.fill("#source", "\nversion: 1\nlimits:\n  pendng: 7\n")
    press(page, "Review changes")

    page.get_by_role("link", name="Line 4").click()
    page.keyboard.type("  pending: 7")
    press(page, "Review changes")
    press(page, "Apply as version 2")

    assert configuration.source("default") == "\nversion: 1\nlimits:\n  pending: 7\n"


def test_revoking_pausing_and_restoring_work_without_javascript(gateway, new_page, owner):
    page = sign_in(new_page(java_script_enabled=False), gateway.url, "owner", gateway.password)
    page.goto(f"{gateway.url}/control/")
    page.select_option("#agent", "claude-code")
    with page.expect_navigation():
        page.click("[value=agent]")
    assert works(owner)
    press(page, "Revoke now")
    expect(page.locator("h1")).to_have_text("claude-code is revoked")
    assert not works(owner)

    press(page, "Back to Control", "link")
    press(page, "Pause all writes", "link")
    press(page, "Pause now")
    assert rulebook.current("default").writes_paused
    press(page, "Back to Control", "link")
    press(page, "Resume writes")
    press(page, "Restore claude-code")
    assert set_limit(gateway.agent("operator", "claude-code")).status == "pending"
