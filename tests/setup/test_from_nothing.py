"""docs/getting-started.md as a person does it: `serve`, and then only what the pages offer."""

import re
import time

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible
from tests.support.stack import PASSWORD, Stack
from tests.support.waiting import wait_for

pytestmark = pytest.mark.extended


class Person:
    """Counts what they do. They never type an address but the one that `serve` printed."""

    def __init__(self, page):
        self.page, self.clicks, self.fields = page, 0, 0

    def press(self, name, role="button", *, within="main"):
        self.clicks += 1
        with self.page.expect_navigation():
            self.page.locator(within).get_by_role(role, name=name, exact=True).first.click()

    def follow(self, name, **options):
        self.press(name, "link", **options)

    def go_on(self, step):
        self.follow(step, within="aside[aria-label=Set-up]")

    def fill(self, **values):
        for name, value in values.items():
            self.fields += 1
            self.page.fill(f"main [name={name}]", value)


def test_from_an_empty_folder_to_a_verified_write(tmp_path, bank, page):
    ada = Person(page)
    with Stack(tmp_path) as stack:
        began = time.monotonic()
        serve = stack.serve()
        link = wait_for(lambda: re.search(r"http\S+/first-admin/\S+", serve.output()))[0]
        started = time.monotonic()

        page.goto(link)
        ada.fill(login="ada", email="ada@example.com", password=PASSWORD)
        ada.press("Create account")
        ada.follow("Add a target")
        ada.fill(name="bank", url=bank.url, token=bank.token, allow="127.0.0.1/32")
        ada.press("Connect")
        ada.press("Approve")
        ada.press("Save classes")
        ada.follow("Pair with a read", within="tr:has(a[href$='tool=set_limit'])")
        ada.fill(example='{"account": "acme-1", "limit": 5}')
        ada.press("Try the read")
        ada.press("Save")
        ada.go_on("Grant access")
        ada.fill(resources="acme-*")
        ada.press("Save")
        ada.go_on("Decide who approves")
        ada.follow("I work alone")
        ada.press("Allow self-approval")
        ada.follow("Create a token")
        ada.fill(agent="assistant")
        page.check("[name=classes][value=write]")
        ada.press("Create")

        agent = stack.agent(page.inner_text("#copy"))
        assert agent.call("bank_set_limit", account="other-1", limit=5)["code"] == "forbidden"
        held = agent.call("bank_set_limit", account="acme-1", limit=2500)
        assert held["status"] == "pending" and bank.effects() == []
        page.goto(held["approval_url"])
        ada.press("Approve")
        expect(page.locator("main")).to_contain_text("Verified")
        ended = time.monotonic()

        assert agent.operation(held["operation_id"])["status"] == "verified"
        assert bank.limit("acme-1") == 2500 and len(bank.effects()) == 1
        ada.follow("Set-up", within="nav#rail")
        expect(page.locator("main")).to_contain_text("8 of 10 steps are done")
        assert_accessible(page)
        assert serve.output().count(link.split("/")[-2]) == 1
    print(
        f"{ada.clicks - 1} clicks and {ada.fields} fields in {ended - started:.0f} s, "
        f"after {started - began:.0f} s for `serve` to start"
    )
