"""The review page, at phone and desktop width."""

from playwright.sync_api import expect

from gateway.operations.actions import edits
from tests.support.browser import PHONE, sign_in

from .steps import assert_usable, at, follow, pay, press, set_limit, shows

MARKUP = "<img src=x onerror=document.title='owned'><b>bold</b>"


def test_a_file_is_written_only_once_its_diff_is_approved(gateway, handbook, visit):
    terms = handbook / "terms.md"
    terms.write_text("# Terms\nPay within 30 days.\n")
    wanted = f"# Terms\nPay within 90 days.\n{MARKUP}\u202e\n"
    agent = gateway.agent()
    held = agent.call(
        "files_write_file", path=str(terms), content=wanted, counterseal_reason=MARKUP
    )
    page = visit("approver")
    assert_usable(page)

    follow(page, "Write the file")

    expect(page.locator(".diff del")).to_have_text(["30"])
    expect(page.locator(".diff ins")).to_have_text(["90"])
    expect(page.locator(".diff .added").last).to_contain_text(MARKUP + "U+202E")
    expect(page.locator("blockquote")).to_have_text(MARKUP)
    assert page.locator("main img, main b").count() == 0
    for fact in (str(terms), "write_file", "Reversible", "is replaced", "Needs 1 approver"):
        shows(page, fact)
    assert_usable(page)
    assert terms.read_text() == "# Terms\nPay within 30 days.\n"

    with gateway.worker.stopped():
        press(page, "Approve")
        shows(page, "About to run")
        page.evaluate("window.sameDocument = true")

    expect(page.locator("#status")).to_have_text("Verified")
    expect(page.locator("#outcome")).to_contain_text("Pay within 90 days.")
    assert page.evaluate("window.sameDocument")
    assert terms.read_text() == wanted
    assert agent.get(held.id)["observed"]["content"] == wanted
    assert_usable(page)


def test_from_a_link_it_is_one_tap_without_scrolling_or_javascript(gateway, bank, agent, new_page):
    held = set_limit(agent)
    page = new_page(viewport=PHONE, has_touch=True, java_script_enabled=False)
    sign_in(page, gateway.url, "approver", gateway.password)

    page.goto(held.envelope["approval_url"])
    approve = page.get_by_role("button", name="Approve")
    box = approve.bounding_box()
    assert PHONE["height"] * 0.8 < box["y"] < PHONE["height"] - box["height"]
    assert box["height"] >= 44
    approve.tap()

    assert gateway.settled(held.id)["status"] == "verified"
    assert bank.limit("acme-1") == 5


def test_a_vote_shows_live_beside_a_half_typed_reason_that_then_reaches_the_agent(
    gateway, bank, agent, visit
):
    held = pay(agent, 840_000)
    page = visit("approver", at(held))
    shows(page, "€11,600.00 left of €20,000.00")
    page.get_by_label("Comment").fill("Wrong supp")

    gateway.approve(held.id, "second-approver")

    shows(page, "1 of 2")
    page.keyboard.type("lier")
    page.get_by_text("Rule by rule").click()
    shows(page, "amount.minor > 500000")
    assert_usable(page)
    press(page, "Reject")
    shows(page, "Not run")
    assert agent.get(held.id)["reason"] == "Rejected by approver: Wrong supplier"
    assert not bank.effects()


def test_a_new_digest_is_announced_and_never_swapped_in(gateway, bank, agent, visit):
    held = set_limit(agent, 5)
    digest = gateway.operation(held.id).digest
    page = visit("approver", at(held))
    page.get_by_label("Comment").fill("Half a thought")

    edits.edit(gateway.caller("second-approver"), held.id, digest, {"limit": 9999})

    shows(page, "This request changed while you were reading.")
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)
    expect(page.locator("[name=digest]")).to_have_value(digest)
    assert "9999" not in page.locator(".parts").inner_text()
    follow(page, "Show the new version")
    shows(page, "Edited by second-approver")
    expect(page.locator("h1")).to_contain_text("9999")
    expect(page.get_by_label("Comment")).to_have_value("Half a thought")
    assert not bank.effects()


def test_the_operator_runs_one_approved_payment_and_cancels_another(gateway, bank, agent, visit):
    first, second = pay(agent, 600_000), pay(agent, 700_000)
    page = visit("operator", at(first))
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)
    gateway.approve(first.id)
    gateway.approve(first.id, "second-approver")

    press(page, "Run")
    expect(page.locator("#status")).to_have_text("Verified")
    page.goto(gateway.url + at(second))
    press(page, "Cancel")

    expect(page.locator("#status")).to_have_text("Cancelled")
    assert [payment["cents"] for payment in bank.payments()] == [600_000]


def test_undo_warns_when_the_resource_has_changed_since(gateway, bank, agent, visit):
    done = set_limit(agent, 5)
    gateway.approve(done.id)
    gateway.settled(done.id)
    bank.change_limit("acme-1", 77)
    page = visit("operator", at(done))

    press(page, "Undo")
    shows(page, "The resource has changed since this ran.")
    assert_usable(page)
    press(page, "Undo anyway")

    shows(page, "This undoes an earlier operation")
    expect(page.locator(".fields td")).to_have_text(["77", "1000"])
    assert bank.limit("acme-1") == 77


def test_an_unknown_outcome_is_recorded_from_needs_attention(gateway, bank, agent, visit):
    lost = set_limit(agent)
    bank.fault("set_limit", "drop_request")
    gateway.approve(lost.id)
    gateway.settled(lost.id, "unknown")
    page = visit("approver", "/attention/")
    assert_usable(page)

    follow(page, "Set the card limit")
    page.get_by_label("record what you found").fill("The bank has no trace of it")
    assert_usable(page)
    press(page, "It did not run")

    expect(page.locator("#status")).to_have_text("Failed")
    assert "The bank has no trace of it" in agent.get(lost.id)["reason"]


def test_a_destructive_request_asks_for_a_fresh_sign_in_first(
    gateway, bank, agent, open_as, settings
):
    held = agent.call("bank_close_account", account="acme-1")
    page = open_as("approver", at(held))
    page.get_by_label("Comment").fill("As agreed")
    settings.RECENT_SIGN_IN_SECONDS = 0

    press(page, "Approve")
    page.get_by_label("Password").fill(gateway.password)
    assert gateway.operation(held.id).status == "pending"
    settings.RECENT_SIGN_IN_SECONDS = 600
    page.keyboard.press("Enter")

    expect(page.get_by_label("Comment")).to_have_value("As agreed")
    press(page, "Approve")
    gateway.settled(held.id)
    assert bank.is_closed("acme-1")
