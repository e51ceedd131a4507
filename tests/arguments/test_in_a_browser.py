from playwright.sync_api import expect

from tests.postgresql.test_in_a_browser import look
from tests.support.browser import PHONE, sign_in

from .notes import ID


def test_the_page_says_what_was_converted_and_an_edit_keeps_the_id(gateway, notes, new_page):
    gateway.install(notes.configuration(drop_arguments=["toolCallId"]))
    held = gateway.agent().call(
        "notes_tag", id=str(ID), pinned=True, tags='["a"]', why=None, toolCallId="c"
    )
    page = sign_in(new_page(), gateway.url, "approver", gateway.password)
    page.goto(f"{gateway.url}/operations/{held.id}/")

    rows = page.locator("dl.rows > div")
    expect(rows.filter(has_text=str(ID))).to_contain_text("converted from text")
    expect(rows.filter(has_text="pinned")).not_to_contain_text("converted")
    expect(rows.filter(has_text="why")).to_contain_text("not given")
    expect(rows.filter(has_text="toolCallId")).to_contain_text("dropped")
    look(page, "converted")
    page.set_viewport_size(PHONE)
    look(page, "converted-phone")

    page.goto(f"{gateway.url}/operations/{held.id}/edit/")
    page.get_by_role("combobox", name="pinned").select_option("false")
    page.get_by_role("button", name="approve").click()
    gateway.settled(held.id)
    assert notes.sent_to("tag") == [{"id": ID, "pinned": False, "tags[]": ["a"]}]
