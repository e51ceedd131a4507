"""From a pasted address to two people's agents, in Chromium, against the SDK's own servers."""

import os
from pathlib import Path

from playwright.sync_api import expect

from tests.support.browser import DESKTOP, PHONE, assert_accessible, sign_in

# Checking a page's accessibility takes longer than anything else here.
CHECKED_ELSEWHERE = {"add", "change", "batch", "receipt", "review"}


def look(page, name, seen):
    seen.append(page.content())
    if name not in CHECKED_ELSEWHERE:
        assert_accessible(page)
    for size, viewport in (("phone", PHONE), ("desktop", DESKTOP)):
        page.set_viewport_size(viewport)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        if folder := os.environ.get("COUNTERSEAL_TEST_SCREENSHOTS"):
            page.screenshot(path=Path(folder) / f"accounts-{name}-{size}.png", full_page=True)


def press(page, name, role="button"):
    with page.expect_navigation():
        page.get_by_role(role, name=name, exact=True).click()


def test_an_admin_pastes_an_address_and_two_operators_act_as_themselves(hosted, gateway, new_page):
    hosted.identifies, seen = True, []

    def open_as(name):
        return sign_in(new_page(), gateway.url, name, gateway.password)

    admin = open_as("admin")
    admin.goto(f"{gateway.url}/targets/_new/")
    admin.fill("[name=name]", "notes")
    admin.fill("[name=url]", hosted.url)
    admin.fill("[name=allow]", "127.0.0.1/32")
    look(admin, "add", seen)
    press(admin, "Connect")
    press(admin, "Allow as west", "link")
    expect(admin.get_by_role("heading", name="Review notes")).to_be_visible()
    press(admin, "Approve")
    for tool, klass in (("whoami", "read"), ("debug", "read"), ("set_note", "write")):
        admin.get_by_label(f"Class of {tool}").select_option(klass)
    press(admin, "Save classes")
    admin.select_option("[name=to]", "group:staff")
    admin.check("[name=classes][value=write]")
    press(admin, "Grant")
    look(admin, "target", seen)
    admin.goto(f"{gateway.url}/targets/notes/change/")
    look(admin, "change", seen)

    pages = {}
    for operator, user in (("operator", "north"), ("teammate", "south")):
        refused = gateway.agent(operator).call("notes_whoami")
        assert refused.code == "not_connected"
        page = pages[operator] = open_as(operator)
        page.goto(refused.envelope["reason"].split()[-1])
        press(page, "Connect")
        press(page, f"Allow as {user}", "link")
        expect(page.get_by_text(f"{user}@notes.example")).to_be_visible()
        assert gateway.agent(operator).call("notes_whoami").data == {"user": user}
    look(page, "connected", seen)
    page.goto(f"{gateway.url}/connections/")
    look(page, "list", seen)
    admin.goto(f"{gateway.url}/connections/notes/")
    look(admin, "everyone", seen)

    held = gateway.agent("teammate").call("notes_set_note", name="plan", text="new")
    approver = open_as("approver")
    approver.goto(held.envelope["approval_url"])
    expect(
        approver.get_by_text("teammate's own account: south@notes.example").first
    ).to_be_visible()
    look(approver, "review", seen)
    other = gateway.agent("teammate").call("notes_set_note", name="list", text="milk")
    approver.goto(f"{gateway.url}/batch/?id={held.id}&id={other.id}")
    expect(approver.get_by_text("south@notes.example")).to_have_count(2)
    look(approver, "batch", seen)
    approver.goto(held.envelope["approval_url"])

    hosted.end_grants("south")
    gateway.approve(held.id)
    expect(approver.get_by_text("Its account must be connected again.")).to_be_visible()
    look(approver, "waiting", seen)
    page.goto(held.envelope["approval_url"])
    press(page, "Reconnect", "link")
    look(page, "lost", seen)
    press(page, "Reconnect")
    press(page, "Allow as south", "link")
    done = gateway.settled(held.id)
    assert (done["executed"], hosted.writes) == ("yes", [("south", "set_note")])
    approver.goto(f"{gateway.url}/audit/receipts/{held.id}/")
    expect(approver.get_by_text("south@notes.example")).to_be_visible()
    look(approver, "receipt", seen)

    # Back leads to the provider's page, whose answer was used.
    page.go_back()
    press(page, "Allow as west", "link")
    expect(page.get_by_text("That answer was used before.")).to_be_visible()
    assert gateway.agent("teammate").call("notes_whoami").data == {"user": "south"}
    page.goto(f"{gateway.url}/connections/notes/callback/?code=1&state=2")
    look(page, "problem", seen)

    everything = str([seen, done, gateway.agent().call("notes_debug"), gateway.events()])
    assert not [token for token in hosted.issued if token in everything]
    page = pages["operator"]
    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "Disconnect")
    assert not hosted.has_grant("north")
