"""The scene of the README's picture. With COUNTERSEAL_TEST_SCREENSHOTS it is drawn again."""

import os
from base64 import b64encode

from playwright.sync_api import expect

from tests.support.browser import PHONE, sign_in
from tests.support.passkeys import add_in_browser

SIGNED = {"name": "deletions", "when": 'class == "destructive"', "then": "approve"}
STYLE = """
body { margin: 0; padding: 24px; display: flex; gap: 24px; background: #14403a }
figure { margin: 0; color: white; font: 600 18px sans-serif; text-align: center }
img { display: block; width: 390px; margin-top: 12px; border-radius: 18px }
"""


def draw(page, shots, path):
    figure = '<figure>{}<img src="data:image/png;base64,{}"></figure>'
    figures = "".join(figure.format(words, b64encode(png).decode()) for words, png in shots.items())
    page.set_content(f"<style>{STYLE}</style>{figures}")
    page.locator("body").screenshot(path=path)


def test_a_signed_deletion_is_verified_and_can_be_undone(bare_desk, shop, gateway, new_page):
    desk = bare_desk.install(rules=[SIGNED | {"signature": True}])
    url, shots = gateway.url.replace("127.0.0.1", "localhost"), {}
    phone = {"viewport": PHONE | {"height": 720}}
    approver, operator = (
        sign_in(new_page(**phone), url, name, gateway.password) for name in ("approver", "operator")
    )
    add_in_browser(approver, url)
    held = desk.held("DELETE FROM customers WHERE id = $1", 1)

    approver.goto(f"{url}/operations/{held}/")
    expect(approver.locator("h1")).to_have_text("Deletes 1 row in customers and 437 in orders")
    shots["See the rows, and sign"] = approver.screenshot()
    approver.get_by_role("button", name="Approve").click()
    expect(approver.get_by_text("Done, and confirmed by reading the target")).to_be_visible()
    shots["It runs once, and is read back"] = approver.screenshot()
    operator.goto(f"{url}/operations/{held}/")
    operator.get_by_role("button", name="Undo").click()
    expect(operator.locator("h1")).to_have_text("Inserts 1 row in customers and 437 in orders")
    approver.goto(operator.url)
    shots["Undo brings the rows back"] = approver.screenshot()

    assert shop.count("orders") == 2
    assert gateway.operation(held).decisions.get().signature is not None
    if folder := os.environ.get("COUNTERSEAL_TEST_SCREENSHOTS"):
        draw(new_page(viewport={"width": 1266, "height": 800}), shots, f"{folder}/readme.png")
