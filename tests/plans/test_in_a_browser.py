"""One page for the whole plan."""

import pytest
from playwright.sync_api import expect

from tests.postgresql.test_in_a_browser import look
from tests.support.browser import PHONE, sign_in

from .steps import close, limit, note, pay, result_of, statuses, step


@pytest.fixture
def opened(gateway, new_page):
    def open_(plan, name="approver", **options):
        page = new_page(**{"viewport": PHONE, **options})
        sign_in(page, gateway.url, name, gateway.password)
        page.goto(f"{gateway.url}/operations/{plan.id}/")
        return page

    return open_


def test_an_approver_decides_once_and_watches_each_step(bank, configure, submit, opened):
    configure()
    bank.fault("send_payment", "hang_after")
    plan = submit(
        step("get_account", "old", account="acme-2"),
        limit(5),
        limit(result_of("old", "/limit")),
        pay(12_345),
        note("<b>Paid</b>"),
        on_failure="undo",
    )
    page = opened(plan)

    expect(page.locator(".review > .row")).to_contain_text("123.45")
    expect(page.locator("#step-3")).to_contain_text("It comes from the result of step old (/limit)")
    expect(page.locator("#step-3 .was")).to_have_text("5")
    expect(page.locator("#step-2")).to_contain_text("undone: Set the card limit of acme-1 to 1000")
    expect(page.locator("#step-4")).to_contain_text("This step has no undo.")
    expect(page.locator("#step-5")).to_contain_text("<b>Paid</b>")
    look(page, "plan")
    page.get_by_role("button", name="Approve").click()

    expect(page.locator("#outline li").nth(2)).to_contain_text("Verified")
    expect(page.locator("#outline li").nth(4)).to_contain_text("Waits for its turn")
    bank.release()
    expect(page.locator("#step-5-outcome")).to_contain_text("Verified")
    expect(page.locator("#outcome")).to_contain_text("Done, and confirmed")
    look(page, "plan-verified")
    assert (bank.limit("acme-1"), len(bank.payments())) == (1000, 1)


def test_a_stopped_plan_says_what_ran(gateway, bank, configure, submit, opened):
    configure()
    bank.fault("close_account", "error_before")
    plan = submit(limit(), pay(), close(account="acme-2"), note(), on_failure="undo")
    page = opened(plan, viewport={"width": 1280, "height": 900})

    page.get_by_role("button", name="Approve").click()

    expect(page.locator("#outcome")).to_contain_text(
        "Ran: step 2. Ran and undone: step 1. Not run: steps 3, 4."
    )
    expect(page.locator("#step-4-outcome")).to_contain_text("Not run.")
    look(page, "plan-stopped")
    page.locator("#step-3").get_by_role("link", name="Details").click()
    expect(page.get_by_role("link", name="Part of a plan, at step 3")).to_be_visible()
    look(page, "plan-step")
    page.goto(f"{gateway.url}/audit/receipts/{plan.id}/")
    expect(page.get_by_text("Partly")).to_be_visible()


def test_twenty_steps_fit_a_phone_and_one_can_be_objected_to(
    gateway, bank, configure, submit, opened, agent
):
    configure()
    plan = submit(*(limit(n, account=f"acme-{n}") for n in range(1, 21)))
    page = opened(plan)
    look(page, "plan-20")

    page.get_by_label("Comment").fill("Not this account")
    page.get_by_label("The step that a rejection is about").select_option("17")
    page.get_by_role("button", name="Reject").click()

    gateway.settled(plan.id)
    told = agent.get(plan.id)
    assert statuses(told).index("rejected") == 16
    assert ("Not this account" in told["reason"], bank.effects()) == (True, [])
