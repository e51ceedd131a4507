"""Adding a server from the first click to a verified write, with no file edited."""

from playwright.sync_api import expect

from tests.support.browser import PHONE, assert_accessible, sign_in


def test_an_admin_adds_a_server_and_an_agent_gets_a_verified_write(gateway, server, new_page):
    gateway.add("owner", ["admin", "operator"], ["staff"])
    page = sign_in(new_page(viewport=PHONE), gateway.url, "owner", gateway.password)

    def press(name):
        if name in ("Connect", "Approve", "Grant", "Save"):  # once for each page
            assert_accessible(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        page.get_by_role("button", name=name, exact=True).click()

    page.goto(f"{gateway.url}/targets/")
    page.get_by_role("link", name="Add a target").click()
    page.get_by_label("Name", exact=True).fill("notes")
    page.get_by_label("Address", exact=True).fill(server.url)
    page.get_by_label("Private addresses").fill("127.0.0.1/32")
    press("Connect")
    expect(page.get_by_text("Sets a note.")).to_be_visible()
    press("Approve")

    page.get_by_label("Class of peek").select_option("write")
    press("Save classes")
    expect(page.get_by_text("Saved as policy version 2.")).to_be_visible()
    page.get_by_label("To", exact=True).select_option("group:staff")
    page.get_by_label("Write", exact=True).check()
    press("Grant")
    expect(page.get_by_text("The grant is added.")).to_be_visible()

    page.get_by_role("row", name="set_note").get_by_role("link", name="Pair with a read").click()
    page.get_by_label("An example").fill("id: a\ntext: second")
    press("Try the read")
    expect(page.get_by_text("The read works. Nothing was written.")).to_be_visible()
    press("Save")
    expect(page.get_by_text("Verified by get_note")).to_be_visible()
    assert server.notes == {"a": "first"}

    held = gateway.agent().call("notes_set_note", id="a", text="second")
    assert gateway.operation(held.id).payload.before == {"text": "first"}
    gateway.approve(held.id)
    assert gateway.settled(held.id)["status"] == "verified"
    assert server.notes == {"a": "second"}


def test_back_after_two_trials_opens_the_form_again(gateway, notes, new_page):
    page = sign_in(new_page(), gateway.url, "admin", gateway.password)
    page.goto(f"{gateway.url}/targets/notes/pair/?tool=set_note")
    for text in ("second", "third"):
        page.get_by_label("An example").fill(f"id: a\ntext: {text}\n")
        page.get_by_role("button", name="Try the read").click()
        expect(page.get_by_text(f'"text": "{text}"')).to_be_visible()

    page.go_back()

    expect(page.get_by_label("An example")).to_have_value("id: a\ntext: third\n")
