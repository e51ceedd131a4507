"""The approver's phone, and the operator's Undo."""

import os

from playwright.sync_api import expect

from tests.support.browser import PHONE, assert_accessible, sign_in


def look(page, name):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert_accessible(page)
    if folder := os.environ.get("COUNTERSEAL_TEST_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png", full_page=True)


def test_a_deletion_is_read_approved_and_undone_on_a_phone(desk, shop, gateway, new_page):
    before, held = shop.contents(), desk.held("DELETE FROM customers WHERE id = $1", 1)
    approver, operator = (
        sign_in(new_page(viewport=PHONE), gateway.url, name, gateway.password)
        for name in ("approver", "operator")
    )

    approver.goto(f"{gateway.url}/operations/{held}/")
    expect(approver.locator("h1")).to_have_text("Deletes 1 row in customers and 437 in orders")
    expect(approver.get_by_role("cell", name="Acme", exact=True)).to_be_in_viewport()
    look(approver, "deletion")
    approver.get_by_role("link", name="Show the other 387 rows").click()
    expect(approver.get_by_text("Rows 51 to 250 of 437.")).to_be_visible()
    look(approver, "rows")
    approver.go_back()
    approver.get_by_role("button", name="Approve").click()
    expect(approver.get_by_text("Done, and confirmed by reading the target")).to_be_visible()
    look(approver, "verified")
    assert shop.count("orders") == 2

    operator.goto(f"{gateway.url}/operations/{held}/")
    operator.get_by_role("button", name="Undo").click()
    expect(operator.locator("h1")).to_have_text("Inserts 1 row in customers and 437 in orders")
    approver.goto(operator.url)
    look(approver, "undo")
    approver.get_by_role("button", name="Approve").click()
    expect(operator.get_by_text("Done, and confirmed by reading the target")).to_be_visible()
    assert shop.contents() == before


def test_long_odd_and_varying_values_and_ddl_can_be_read(desk, shop, gateway, new_page):
    shop.create("ALTER TABLE notes ADD at timestamptz; CREATE TABLE log (line text)")
    shop.sql("UPDATE notes SET body = repeat('word ', 100) || 'yes' WHERE id = 1")
    changing = desk.held(
        "UPDATE notes SET body = replace(body, 'yes', 'no'), at = now() WHERE id = 1;\n"
        "UPDATE notes SET body = $1 WHERE id = 2; UPDATE notes SET body = '' WHERE id = 3;\n"
        "INSERT INTO log VALUES (NULL), ('NULL')",
        "<b>bold</b>\u202e",
    )
    altering = desk.held("ALTER TABLE customers DROP card")
    page = sign_in(new_page(color_scheme="dark"), gateway.url, "approver", gateway.password)

    page.goto(f"{gateway.url}/operations/{changing}/")
    expect(page.locator("#effect ins").first).to_contain_text("word no")
    expect(page.locator("#effect")).to_contain_text("<b>bold</b>")
    assert "\u202e" not in page.locator("#effect").inner_text()
    look(page, "update")
    page.set_viewport_size(PHONE)
    look(page, "update-phone")
    page.get_by_role("link", name="Whole row").click()
    expect(page.locator("main")).to_contain_text("word " * 20)
    look(page, "row")
    page.goto(f"{gateway.url}/operations/{altering}/")
    look(page, "ddl")
