"""A refresh token that comes twice ends the tokens, but not what a person has yet to decide."""

import html
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.exceptions import ImproperlyConfigured

from approvals.models import Operation
from gateway.identity.credentials import authenticate
from gateway.identity.models import Token
from gateway.oauth import housekeeping
from gateway.operations.actions import edits
from gateway.operations.control import revocation
from gateway.site.settings.oauth import OAuth
from tests.support.gateway import Agent

from .helpers import OAuthClient
from .test_at_the_gate import EVERY_CLASS, LIMIT, site, status  # noqa: F401

WARNING = "token may have been copied"
PAYMENT = {"account": "acme-1", "to": "bob", "cents": 100}


class Careless:
    def __init__(self, gateway, later):
        self.app, self.later = OAuthClient(), later
        self.tokens = self.app.connect(gateway.client("operator"), classes=EVERY_CLASS)
        self.agent = Agent(gateway, self.tokens["access_token"])
        self.token_id = authenticate(self.tokens["access_token"]).token_id

    def reuse(self):
        self.renewed = self.app.refresh(self.tokens).json()
        self.later(seconds=70)
        return self.app.refresh(self.tokens)

    def again(self, name="desk"):
        browser = self.agent.gateway.client("operator")
        tokens = self.app.connect(browser, classes=EVERY_CLASS, agent=name)
        return Agent(self.agent.gateway, tokens["access_token"])


@pytest.fixture
def careless(site, later):  # noqa: F811
    return Careless(site, later)


def test_a_waiting_request_stays_with_a_warning_and_runs_once_approved(gateway, bank, careless):
    held = careless.agent.call("bank_set_limit", **LIMIT)
    page = f"/operations/{held.id}/"
    assert WARNING not in gateway.client("approver").get(page).text

    assert careless.reuse().json()["error"] == "invalid_grant"
    housekeeping.remove_expired()

    for tokens in (careless.tokens, careless.renewed):
        assert status(gateway, tokens["access_token"]) == 401
        assert careless.app.refresh(tokens).status_code == 400
    assert WARNING in gateway.client("approver").get(page).text
    assert "Signed out" in gateway.client("operator").get("/agents/").text
    gateway.approve(held.id)
    assert gateway.settled(held.id)["status"] == "verified" and bank.limit("acme-1") == 5

    again = Agent(gateway, careless.app.connect(gateway.client("operator"))["access_token"])
    assert again.call("get_operation", operation_id=held.id).status == "verified"
    housekeeping.remove_expired()
    assert Token.objects.get(pk=careless.token_id).revoked_at


@pytest.mark.parametrize("key", [{}, {"counterseal_key": "invoice-7"}], ids=["plain", "keyed"])
def test_the_payment_is_made_once_when_the_client_connects_again_and_retries(
    gateway, bank, careless, key
):
    held = careless.agent.call("bank_send_payment", **PAYMENT, **key)
    careless.reuse()
    again = careless.again()

    assert again.call("bank_send_payment", **PAYMENT, **key).id == held.id
    gateway.approve(held.id)
    gateway.settled(held.id)
    housekeeping.remove_expired()

    late = again.call("bank_send_payment", **PAYMENT, **key)
    assert (late.id, late.status) == (held.id, "verified") and len(bank.payments()) == 1


def test_under_another_name_the_retry_is_held_as_a_duplicate(gateway, careless):
    held = careless.agent.call("bank_send_payment", **PAYMENT)
    careless.reuse()
    retry = careless.again("renamed").call("bank_send_payment", **PAYMENT)
    assert retry.status == "pending" and gateway.operation(retry.id).duplicate_of_id == held.id


def test_the_api_warns_too_and_is_closed_to_the_old_tokens(gateway, careless):
    held = careless.agent.call("bank_set_limit", **LIMIT)
    address, browser = f"/api/v1/operations/{held.id}/", gateway.client("approver")
    assert browser.get(address).json()["preview"]["token_reused_at"] is None
    careless.reuse()
    assert browser.get(address).json()["preview"]["token_reused_at"]
    bearer = {"Authorization": f"Bearer {careless.renewed['access_token']}"}
    assert gateway.http.get(gateway.url + address, headers=bearer).status_code == 401


@pytest.mark.parametrize(
    ("tool", "arguments"), [("bank_get_account", {"account": "acme-1"}), ("bank_set_limit", LIMIT)]
)
def test_a_call_that_was_under_way_gets_nothing_and_files_nothing(
    gateway, bank, careless, tool, arguments
):
    held = careless.agent.call("bank_set_limit", account="acme-2", limit=6)
    bank.fault("get_account", "hang_after")
    with ThreadPoolExecutor(1) as thread:
        call = thread.submit(careless.agent.call, tool, **arguments)
        bank.wait_until_hanging()
        careless.reuse()
        bank.release()
    assert call.result().code == "forbidden" and "access has ended" in call.result().text
    assert [each.id for each in Operation.objects.all()] == [held.id]


def test_an_approver_can_still_edit_it(gateway, bank, careless):
    held = careless.agent.call("bank_set_limit", **LIMIT)
    careless.reuse()
    edits.edit(gateway.caller("approver"), held.id, gateway.operation(held.id).digest, {"limit": 4})
    gateway.approve(held.id)
    assert gateway.settled(held.id)["status"] == "verified" and bank.limit("acme-1") == 4


def test_a_page_that_was_already_open_says_that_it_is_out_of_date(gateway, careless):
    held, browser = careless.agent.call("bank_set_limit", **LIMIT), gateway.client("approver")
    page = browser.get(f"/operations/{held.id}/").text
    poll = html.unescape(re.search(r'hx-get="([^"]*/live/[^"]*)"', page)[1])
    assert browser.get(poll).status_code == 204
    careless.reuse()
    assert "changed while you were reading" in browser.get(poll).text


def test_a_batch_warns_of_it_and_leaves_it_unticked(gateway, careless):
    doubted = careless.agent.call("bank_set_limit", **LIMIT)
    careless.reuse()
    sound = careless.again().call("bank_set_limit", account="acme-2", limit=6)

    page = gateway.client("approver").get("/batch/", {"id": [doubted.id, sound.id]}).text

    assert page.count(WARNING) == 1
    assert re.findall(r'data-tick="(\w+)"[^>]* checked', page) == [sound.id]


def test_what_would_run_without_anyone_seeing_the_warning_is_stopped(gateway, bank, careless):
    waits = careless.agent.call("bank_set_limit", account="acme-2", limit=6)
    with gateway.worker.stopped():
        approved = careless.agent.call("bank_set_limit", **LIMIT)
        gateway.approve(approved.id)
        careless.reuse()
    assert [gateway.operation(each.id).status for each in (waits, approved)] == [
        "pending",
        "revoked",
    ]
    assert not bank.effects()


def test_a_write_that_its_target_turned_away_is_not_tried_again(gateway, bank, careless):
    careless.agent.call("bank_set_limit", account="acme-2", limit=6)
    approved = careless.agent.call("bank_set_limit", **LIMIT)
    row = Operation.objects.filter(pk=approved.id)
    with gateway.worker.stopped():
        gateway.approve(approved.id)
        row.update(status="executing")
        careless.reuse()
        row.update(status="queued")  # as after a 429
    assert gateway.settled(approved.id)["status"] == "revoked" and not bank.effects()


def test_a_waiting_plan_stays_whole(gateway, bank, careless):
    steps = [
        {"id": f"s{n}", "tool": "bank_set_limit", "arguments": {"account": f"acme-{n}", "limit": 7}}
        for n in (1, 2)
    ]
    plan = careless.agent.call("submit_plan", title="Two limits", steps=steps)
    careless.reuse()
    assert gateway.client("approver").get(f"/operations/{plan.id}/").text.count(WARNING) == 1
    gateway.approve(plan.id)
    assert gateway.settled(plan.id)["status"] == "verified"
    assert bank.limit("acme-1") == bank.limit("acme-2") == 7


@pytest.mark.parametrize("how", ["token", "agent", "operator", "disconnect"])
def test_a_revocation_still_ends_it(gateway, careless, how):
    held = careless.agent.call("bank_set_limit", **LIMIT)
    careless.reuse()
    if how == "disconnect":
        gateway.client("operator").post(f"/agents/{careless.token_id}/disconnect/")
    else:
        name = {"token": careless.token_id, "agent": "desk", "operator": "operator"}[how]
        revocation.revoke("default", how, name, actor="host")
    assert gateway.operation(held.id).status == "revoked"


def test_with_nothing_waiting_the_connection_is_revoked_at_once(careless):
    careless.reuse()
    assert Token.objects.get(pk=careless.token_id).revoked_at


def test_the_grace_period_is_a_setting(gateway, careless, settings, later):
    settings.OAUTH = OAuth(oauth_refresh_grace_seconds=120)
    assert careless.reuse().json()["refresh_token"] == careless.renewed["refresh_token"]
    assert status(gateway, careless.renewed["access_token"]) == 200
    later(seconds=60)
    assert careless.app.refresh(careless.tokens).status_code == 400
    assert status(gateway, careless.renewed["access_token"]) == 401


def test_the_grace_period_cannot_outlast_an_access_token():
    with pytest.raises(ImproperlyConfigured, match="GRACE_SECONDS cannot be longer"):
        OAuth(oauth_refresh_grace_seconds=61, oauth_access_minutes=1)
