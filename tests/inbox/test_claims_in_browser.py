"""What an open review page claims, as its operation moves on."""

from playwright.sync_api import expect

from tests.support.browser import PHONE

from .steps import assert_usable, at, press, set_limit, shows


def test_an_open_page_follows_a_failing_target_and_never_shows_a_prediction_in_green(
    gateway, bank, agent, open_as
):
    held = set_limit(agent)
    page = open_as("approver", at(held), viewport=PHONE)
    green = page.locator(".badge.ok").evaluate("e => getComputedStyle(e).backgroundColor")
    expected = page.locator("#change .now")
    expect(expected).not_to_have_css("background-color", green)
    with gateway.worker.stopped():
        press(page, "Approve")
        shows(page, "About to run")
        shows(page, "the result is read back")
        bank.stop()

    shows(page, "The target bank was failing")
    bank.fault("set_limit", "drop_request")
    bank.start()

    shows(page, "No reading has confirmed the expected change.")
    expect(page.locator("main")).not_to_contain_text("is read back")
    expect(expected).not_to_have_css("background-color", green)
    assert_usable(page)
    assert bank.limit("acme-1") == 1000
