"""The forms for grants, channels and a first write, on a phone."""

import pytest
from playwright.sync_api import expect

from tests.console.helpers import set_limit
from tests.support.bank import SECRETS
from tests.support.browser import PHONE, assert_accessible, sign_in

from .helpers import document

pytestmark = pytest.mark.extended


def check(page):
    assert_accessible(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_a_draft_survives_a_detour_and_a_secret_does_not(gateway, bank, new_page):
    gateway.install(bank.configuration(), SECRETS)
    gateway.add("ada", ["admin", "operator"], ["staff"])
    held = set_limit(gateway.agent()).id
    page = sign_in(new_page(viewport=PHONE), gateway.url, "ada", gateway.password)

    def press(name, role="button"):
        with page.expect_navigation():
            page.get_by_role(role, name=name, exact=True).click()
        check(page)

    page.goto(f"{gateway.url}/setup/write/?tool=bank_set_limit")
    check(page)
    page.goto(f"{gateway.url}/people/grants/")
    press("Change grant 1", "link")
    page.get_by_label("Only these tools").fill("bank_set_limit")
    press("Save")
    expect(page.locator("main")).to_contain_text("Will be stopped")
    assert gateway.operation(held).status == "pending"
    press("Save anyway")
    assert gateway.operation(held).status == "revoked"

    page.goto(f"{gateway.url}/notifications/")
    press("Add E-mail", "link")
    for label, text in [("Mail server", "smtp.example.com"), ("From", "a@example.com")]:
        page.get_by_label(label).fill(text)
    page.get_by_label("Password").fill("a password that was typed")
    page.goto(f"{gateway.url}/people/")
    assert "was typed" not in page.evaluate("JSON.stringify(sessionStorage)")
    page.go_back()
    press("Save")
    assert document().notifications["email"].host == "smtp.example.com"
    press("Remove email", "link")
