"""Back, two tabs, two taps and a sign-in that has grown old."""

import pytest
from playwright.sync_api import expect

from gateway.console import repeats
from gateway.identity import people
from gateway.identity.models import ROLES, Token, Workspace
from gateway.operations.setup import configuration
from tests.support.browser import PHONE
from tests.support.cast import PASSWORD

from .steps import assert_usable, at, follow, pay, press, set_limit, shows


def ticks(page):
    return [box.is_checked() for box in page.locator("[name=chosen]").all()]


@pytest.mark.parametrize("scripts", [True, False])
def test_a_tick_stays_with_its_payment_when_a_row_leaves(gateway, bank, agent, open_as, scripts):
    held = [pay(agent, 100 * row, f"Payee {row}") for row in range(1, 9)]
    page = open_as("approver", viewport=PHONE, java_script_enabled=scripts)
    follow(page, "Review 8 together")
    batch = page.url
    page.locator("[name=chosen]").nth(5).uncheck()
    page.fill("[name=comment]", "Checked against the invoices")
    page.get_by_role("link", name="Open", exact=True).nth(1).click()
    page.fill("[name=comment]", "Not ours")
    press(page, "Reject")
    shows(page, "Rejected")
    while page.url != batch:
        page.go_back()

    shows(page, "7 similar requests")
    if not scripts:
        assert not any(ticks(page))
        return
    shows(page, "€28.00 ticked")
    press(page, "Approve ticked (6)")
    shows(page, "You approved 6 requests.")
    for row in (0, 2, 3, 4, 6, 7):
        gateway.settled(held[row].id)
    assert sorted(each["cents"] for each in bank.payments()) == [100, 300, 400, 500, 700, 800]
    assert gateway.operation(held[5].id).status == "pending"
    assert gateway.operation(held[0].id).decisions.get().comment == "Checked against the invoices"


def test_two_changes_of_one_resource_start_unticked_and_none_ticked_stays_so(agent, open_as):
    set_limit(agent, 5), set_limit(agent, 6), set_limit(agent, 7, "acme-2")
    page = open_as("approver")
    follow(page, "Review 3 together")
    shows(page, "1 other request here is about the same resource.")
    assert ticks(page) == [False, False, True]

    page.locator("[name=chosen]").last.uncheck()
    press(page, "Approve ticked (0)")

    shows(page, "Tick at least one request.")
    assert not any(ticks(page))


def test_what_was_left_out_of_an_approval_is_still_unticked_after_back(
    gateway, bank, agent, open_as
):
    held = [pay(agent, 100 * row, f"Payee {row}") for row in range(1, 6)]
    page = open_as("approver")
    follow(page, "Review 5 together")
    for row in (1, 3):
        page.locator("[name=chosen]").nth(row).uncheck()
    press(page, "Approve ticked (3)")
    shows(page, "You approved 3 requests.")

    page.go_back()
    shows(page, "2 similar requests")
    press(page, "Approve ticked (0)")

    shows(page, "Tick at least one request.")
    for row in (0, 2, 4):
        gateway.settled(held[row].id)
    assert sorted(each["cents"] for each in bank.payments()) == [100, 300, 500]


def test_a_row_shown_unticked_stays_so_when_its_warning_goes(gateway, agent, open_as):
    rival, _ = set_limit(agent, 5), set_limit(agent, 6)
    set_limit(agent, 7, "acme-2")
    page = open_as("approver")
    follow(page, "Review 3 together")
    assert ticks(page) == [False, False, True]
    gateway.reject(rival.id)

    page.reload()

    shows(page, "2 similar requests")
    assert ticks(page) == [False, True]


def test_a_tick_lapses_when_its_row_gains_a_warning_and_can_be_given_again(agent, open_as):
    set_limit(agent, 5), set_limit(agent, 7, "acme-2")
    page = open_as("approver")
    follow(page, "Review 2 together")
    page.uncheck("#tick-all")
    page.check("#tick-all")
    set_limit(agent, 6)
    page.go_back()
    page.reload()
    follow(page, "Review 3 together")
    assert ticks(page) == [False, True, False]

    page.locator("[name=chosen]").first.check()
    page.reload()

    assert ticks(page) == [True, True, False]


def test_deciding_one_batch_leaves_the_ticks_and_the_comment_of_another(gateway, agent, open_as):
    ours, theirs = (
        [pay(who, cents + row, f"Payee {cents + row}").id for row in range(3)]
        for who, cents in ((agent, 100), (gateway.agent("teammate"), 700))
    )
    first, second = ("/batch/?id=" + "&id=".join(ids) for ids in (ours, theirs))
    page = open_as("approver", first)
    page.locator("[name=chosen]").first.uncheck()
    page.fill("[name=comment]", "For the first batch")
    page.goto(gateway.url + second)
    press(page, "Approve ticked (3)")
    shows(page, "You approved 3 requests.")

    page.goto(gateway.url + first)

    assert ticks(page) == [False, True, True]
    expect(page.locator("[name=comment]")).to_have_value("For the first batch")
    assert not gateway.operation(theirs[0]).decisions.get().comment


def test_a_quick_reload_says_that_its_answer_is_old(agent, open_as, monkeypatch):
    monkeypatch.setattr(repeats, "TAP_SECONDS", 600)
    page = open_as("admin", "/control/revoke/?kind=writes")
    press(page, "Pause now")
    shows(page, "All writes are paused")
    Workspace.objects.update(writes_paused=False)

    page.reload()

    shows(page, "this is the old answer")
    assert not Workspace.objects.get(name="default").writes_paused


def test_a_form_that_first_arrives_on_a_reload_is_no_repeat(agent, open_as):
    page = open_as("admin", "/control/revoke/?kind=writes")
    page.route("**/control/revoke/**", lambda route: route.abort(), times=1)
    page.get_by_role("button", name="Pause now").click()
    page.wait_for_url("chrome-error://**")
    assert not Workspace.objects.get(name="default").writes_paused

    page.reload()

    shows(page, "All writes are paused")
    expect(page.locator("#repeated")).to_be_hidden()


def test_a_conflict_leaves_no_draft_of_a_person(agent, open_as):
    person = people.find("default", "approver").user
    page = open_as("admin", f"/people/{person.pk}/")
    page.fill("[name=groups]", "mine")
    people.assign("default", person, roles=["approver"], groups=["theirs"], actor="host")
    press(page, "Save")
    shows(page, "Someone else changed this person")
    people.assign("default", person, roles=["approver"], groups=["newest"], actor="host")

    page.goto(page.url)

    expect(page.locator("[name=groups]")).to_have_value("newest")
    assert "changes of yours" not in page.inner_text("main")


def test_a_tab_stays_in_its_workspace_whatever_the_other_does(gateway, agent, open_as):
    held = set_limit(agent)
    gateway.add("ada", ROLES), gateway.add("ada", ROLES, workspace="elsewhere")
    first = open_as("ada", "/control/?workspace=elsewhere", viewport=PHONE)
    second = first.context.new_page()
    second.goto(gateway.url + at(held))
    expect(second.locator("#workspace")).to_have_text("Workspace: default")

    first.reload()
    follow(first, "Pause all writes")
    shows(first, "In the workspace elsewhere.")
    expect(first.locator("#workspace")).to_be_in_viewport()
    assert_usable(first)
    first.get_by_role("button", name="Pause now").dblclick()

    shows(first, "All writes are paused")
    paused = Workspace.objects.filter(writes_paused=True).values_list("name", flat=True)
    assert list(paused) == ["elsewhere"]
    assert gateway.operation(held.id).status == "pending"


def test_reloading_a_new_token_shows_the_same_one(agent, open_as):
    page = open_as("operator", "/agents/new/")
    page.fill("[name=agent]", "nightly")
    page.press("[name=agent]", "Enter")
    text = page.locator("#copy").inner_text()

    page.reload()

    expect(page.locator("#copy")).to_have_text(text)
    assert Token.objects.filter(agent__name="nightly").count() == 1


def test_changes_to_a_person_outlive_a_fresh_sign_in_and_not_their_saving(agent, open_as, settings):
    address = f"/people/{people.find('default', 'approver').user_id}/"
    page = open_as("admin", address)
    page.check("[value=auditor]")
    page.fill("[name=groups]", "finance legal")
    settings.RECENT_SIGN_IN_SECONDS = 0
    press(page, "Save")
    page.fill("[name=password]", PASSWORD)
    settings.RECENT_SIGN_IN_SECONDS = 600
    page.press("[name=password]", "Enter")

    shows(page, "changes of yours that are not saved")
    press(page, "Save")
    shows(page, "Saved.")
    saved = people.find("default", "approver")
    assert (saved.roles, saved.groups) == (["approver", "auditor"], ["finance", "legal"])
    people.assign("default", saved.user, roles=["approver"], groups=[], actor="host")
    page.go_back()
    expect(page.locator("[name=groups]")).to_have_value("")
    expect(page.locator("[value=auditor]")).not_to_be_checked()


def test_a_draft_outlives_back_but_does_not_overwrite_a_newer_version(
    gateway, config, agent, open_as
):
    page = open_as("admin", "/configuration/")
    draft = page.input_value("#source") + "\n# mine\n"
    page.fill("#source", draft)
    press(page, "Review changes")
    shows(page, "# mine")
    gateway.apply(config | {"rules": []})
    theirs = configuration.latest("default").number

    page.go_back()
    expect(page.locator("#source")).to_have_value(draft)
    expect(page.locator("[name=based_on]")).to_have_value(str(theirs - 1))
    press(page, "Discard them")

    expect(page.locator("[name=based_on]")).to_have_value(str(theirs))
    assert "# mine" not in page.input_value("#source")
