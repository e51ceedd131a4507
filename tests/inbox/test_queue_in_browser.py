"""Working through many requests, and being asked less."""

from datetime import date, timedelta

from playwright.sync_api import expect

from .steps import assert_usable, at, follow, pay, press, set_limit, shows


def test_a_batch_shows_what_differs_and_approves_only_what_is_ticked(gateway, bank, agent, visit):
    held = [pay(agent, cents) for cents in (100, 200, 300)]
    page = visit("approver")

    follow(page, "Review 3 together")

    shows(page, "€6.00 ticked")
    expect(page.locator(".item").first.locator("dt")).to_have_text(["cents", "reference"])
    assert_usable(page)
    page.locator("[name=chosen]").nth(1).uncheck()
    press(page, "Approve ticked (2)")
    shows(page, "You approved 2 requests.")
    assert [gateway.settled(each.id)["status"] for each in held[::2]] == ["verified"] * 2
    assert sorted(payment["cents"] for payment in bank.payments()) == [100, 300]


def test_an_edit_is_what_runs(gateway, bank, agent, visit):
    held = set_limit(agent, 5000)
    page = visit("approver", at(held))

    follow(page, "Edit")
    page.get_by_role("textbox", name="limit").fill("lots")
    press(page, "Save and approve")
    shows(page, "Enter a number")
    assert_usable(page)
    page.get_by_role("textbox", name="limit").fill("2000")
    press(page, "Save and approve")

    expect(page.locator("#status")).to_have_text("Verified")
    assert bank.limit("acme-1") == 2000
    assert agent.get(held.id)["edited"]["changed"] == ["limit"]


def test_a_standing_approval_frees_calls_within_its_bounds_until_revoked(
    gateway, bank, agent, visit
):
    held = pay(agent, 5000)
    page = visit("approver", at(held))

    follow(page, "Allow similar")
    page.get_by_label("in total (EUR)").fill("100.50")
    page.get_by_role("combobox", name="cents").select_option("A range")
    assert_usable(page)
    press(page, "Give standing approval")

    expect(page.locator("#status")).to_have_text("Verified")
    assert gateway.settled(pay(agent, 4000).id)["status"] == "verified"
    assert pay(agent, 5001).status == pay(agent, 10, to="Elsewhere").status == "pending"
    page.goto(f"{gateway.url}/standing/")
    shows(page, "€40.00 of €100.50")
    assert_usable(page)
    press(page, "Revoke")
    shows(page, "is revoked")
    assert pay(agent, 30).status == "pending"
    assert len(bank.payments()) == 2


def test_a_delegate_votes_in_the_place_of_someone_on_leave(gateway, agent, visit):
    held = pay(agent, 600_000)
    page = visit("approver", "/delegation/")
    page.get_by_label("Delegate to").select_option("legal-approver")
    page.get_by_label("Last day").fill(str(date.today() + timedelta(days=7)))  # noqa: DTZ011
    press(page, "Delegate")
    shows(page, "legal-approver stands in for approver")
    assert_usable(page)

    stand_in = visit("legal-approver")
    follow(stand_in, "Pay Northwind")
    press(stand_in, "Approve")

    shows(stand_in, "on behalf of approver")
    assert gateway.approve(held.id, "second-approver").status == "approved"


def test_history_is_searched_and_filtered(gateway, agent, visit):
    pay(agent, to="Northwind")
    gateway.reject(pay(agent, to="Northern Lights").id)
    set_limit(agent)
    page = visit("auditor", "/history/")

    page.get_by_role("searchbox").fill("NORTH")
    page.keyboard.press("Enter")
    expect(page.locator(".request")).to_have_count(2)
    page.get_by_text("Filters").click()
    page.get_by_label("Status").select_option("Rejected")
    press(page, "Apply")

    expect(page.locator(".request > a")).to_have_text(["Pay Northern Lights from acme-1"])
    assert_usable(page)


def test_a_queue_is_worked_through_by_keyboard_and_one_key_decides_nothing(
    gateway, bank, agent, open_as
):
    first, second = set_limit(agent), pay(agent)
    page = open_as("approver")

    page.keyboard.press("j")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    page.keyboard.press("a")
    expect(page.get_by_role("button", name="Approve")).to_be_focused()
    assert gateway.operation(first.id).status == "pending"
    with page.expect_navigation():
        page.keyboard.press("Enter")
    with page.expect_navigation():
        page.keyboard.press("n")
    page.keyboard.type("cnot a real order")
    page.keyboard.press("Escape")
    page.keyboard.press("r")
    page.keyboard.press("Enter")

    assert gateway.settled(first.id)["status"] == "verified"
    assert gateway.settled(second.id)["reason"] == "Rejected by approver: not a real order"


def test_the_list_and_the_count_follow_new_requests_in_the_readers_zone(gateway, agent, open_as):
    page = open_as("approver", timezone_id="Asia/Tokyo")
    page.clock.install()
    page.reload()
    shows(page, "Nothing waits for you")

    held = set_limit(agent)
    page.clock.fast_forward(16_000)

    shows(page, "Set the card limit")
    expect(page).to_have_title("(1) Inbox · Counterseal")
    follow(page, "Set the card limit")
    asked = gateway.operation(held.id).created_at + timedelta(hours=9)
    expect(page.locator(".facts time")).to_contain_text(f"{asked.hour % 12 or 12}:{asked:%M}")
