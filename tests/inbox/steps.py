from playwright.sync_api import expect

from tests.support.browser import assert_accessible


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name).click()


def shows(page, text):
    expect(page.locator("main")).to_contain_text(text, use_inner_text=True)


def assert_usable(page):
    page.wait_for_load_state()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert_accessible(page)


def at(reply):
    return f"/operations/{reply.id}/"


def pay(agent, cents=12_500, to="Northwind", **more):
    return agent.call("bank_send_payment", account="acme-1", to=to, cents=cents, **more)


def set_limit(agent, limit=5, account="acme-1", **more):
    return agent.call("bank_set_limit", account=account, limit=limit, **more)
