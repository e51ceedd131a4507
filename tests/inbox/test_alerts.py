"""A pause, a suspension and an unknown outcome, seen from the inbox."""

from playwright.sync_api import expect

from gateway.operations.control import revocation
from gateway.operations.upstream import pinning
from tests.console.helpers import words
from tests.support.browser import PHONE

from .steps import assert_usable

PAUSED, SUSPENDED, UNKNOWN = "All writes are paused", "bank is suspended", "1 outcome is unknown"


def stop_everything(gateway, bank, agent):
    bank.fault("create_note", "drop_reply")
    held = agent.call("bank_create_note", account="acme-1", text="hello")
    gateway.approve(held.id)
    gateway.settled(held.id, "unknown")
    bank.describe("set_limit", "Another description")
    pinning.refresh("default", "bank")
    revocation.revoke("default", "writes", actor="host")


def test_each_person_is_told_what_they_may_know(gateway, bank, agent):
    gateway.add("ungranted", ["operator"])
    assert "notice" not in gateway.client("admin").get("/").text.partition('id="alerts"')[2][:40]
    stop_everything(gateway, bank, agent)

    for name, told in {
        "admin": {PAUSED, SUSPENDED, UNKNOWN, "Open Control"},
        "auditor": {PAUSED, SUSPENDED, UNKNOWN},
        "approver": {PAUSED, SUSPENDED, UNKNOWN},
        "operator": {PAUSED, SUSPENDED, UNKNOWN},
        "teammate": {PAUSED, SUSPENDED},
        "ungranted": {PAUSED},
        "newcomer": set(),
        "outsider": set(),
    }.items():
        page = words(gateway.client(name).get("/"))
        assert {
            each for each in (PAUSED, SUSPENDED, UNKNOWN, "Open Control") if each in page
        } == told

    revocation.revoke("default", "target", "bank", actor="host")
    page = words(gateway.client("approver").get("/"))
    assert "bank is revoked" in page and SUSPENDED not in page


def test_the_poll_brings_a_pause_and_takes_it_away_though_no_row_changes(gateway, agent):
    client = gateway.client("approver")

    def poll(before):
        return client.get("/", {"seen": before.context["seen"]}, headers={"HX-Request": "true"})

    calm = client.get("/")
    assert poll(calm).status_code == 204
    revocation.revoke("default", "writes", actor="host")
    assert PAUSED in (paused := poll(calm)).text
    revocation.restore("default", "writes", actor="host")
    assert 'id="alerts"' in (resumed := poll(paused)).text and PAUSED not in resumed.text


def test_they_appear_on_a_phone_without_a_reload_or_the_menu(gateway, bank, agent, open_as):
    page = open_as("approver", viewport=PHONE)
    stop_everything(gateway, bank, agent)

    for alert in (PAUSED, SUSPENDED, UNKNOWN):
        expect(page.get_by_text(alert)).to_be_in_viewport()
    assert_usable(page)
