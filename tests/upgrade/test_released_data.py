"""What a release left in flight goes on under today's code, in real processes."""

import json
import re
from types import SimpleNamespace

import pytest

from tests.support import releases
from tests.support.stack import Stack
from tests.support.waiting import wait_for

from . import make_data, targets
from .browser import Browser, grant, totp

ENDS = ("verified", "unverified", "mismatch", "failed", "stale", "cancelled")


class Upgraded:
    def __init__(self, stack, made, bank, shop):
        self.stack, self.made, self.bank, self.shop = stack, made, bank, shop
        self.folder, self.agent = stack.folder, stack.agent(made["token"])
        self.ids = {name: each["operation_id"] for name, each in made["operations"].items()}
        # Before any test moves them on.
        self.found = {name: self.agent.operation(each) for name, each in self.ids.items()}

    def browser(self, name):
        """Signed in under the release, and not since."""
        return Browser(self.stack.url, self.made["cookies"][name])

    def outcome(self, operation):
        return self.agent.wait(operation, *ENDS, timeout=60)["status"]

    def payments(self, account):
        return [each["cents"] for each in self.bank.payments() if each["account"] == account]

    def attempts(self, account):
        return [each for each in self.bank.calls("send_payment") if each["account"] == account]


@pytest.fixture(scope="module", params=releases.RELEASES.values())
def old(request, new_database, tmp_path_factory):
    folder, database_url = tmp_path_factory.mktemp("released"), new_database()
    make_data.make(request.param, folder, database_url)
    made = json.loads((folder / "made.json").read_text())
    # OAuth tokens are bound to the gateway's address.
    url = f"http://127.0.0.1:{made['port']}"
    with (
        targets.running(folder, made["targets"]) as (bank, shop),
        Stack(folder, database_url=database_url, public_url=url) as stack,
    ):
        stack.port, stack.url = made["port"], url
        if database_url:
            stack.cli("migrate")
        stack.serve()
        upgraded = Upgraded(stack, made, bank, shop)
        # The lost payment arrives now, not in its test: later, it is read only every five minutes.
        bank.record_effect("send_payment", upgraded.attempts("acme-lost")[0])
        yield upgraded


@pytest.fixture(scope="module")
def reapplied(old):
    bank, shop, _ = old.stack.batch(
        ["tools", "refresh", "bank"],
        ["tools", "refresh", "shop"],
        ["config", "apply", old.folder / "counterseal.yaml"],
    )
    return {"bank": bank, "shop": shop}


@pytest.fixture(scope="module")
def verified(old):
    """What the verifier printed. A command that fails ends the batch."""
    key, signed = ["--key", old.folder / "key.txt"], signed_by_the_release(old)
    old.agent.call("bank_set_limit", account="acme-audited", limit=1)
    commands = {
        "old_export": ["audit", "verify", "--file", old.folder / "export.jsonl", *signed],
        "receipt": ["audit", "verify-receipt", old.folder / "receipt.json", *key],
        "chain": ["audit", "verify", *signed],
        "export": ["audit", "export"],
        "key": ["audit", "public-key"],
    }
    return SimpleNamespace(**dict(zip(commands, old.stack.batch(*commands.values()), strict=True)))


def signed_by_the_release(old):
    return ["--checkpoint", old.folder / "checkpoint.txt", "--key", old.folder / "key.txt"]


def events_in(report):
    assert "are as the checkpoint signed them" in report
    return int(re.match(r"OK: (\d+) events form one chain", report)[1])


def old_events(old):
    return (old.folder / "export.jsonl").read_text().splitlines()


def test_every_operation_is_found_as_the_release_left_it(old):
    def facts(envelopes):
        kept = ("status", "executed", "expires_at", "handle", "code", "result", "observed")
        return {name: [each[key] for key in kept] for name, each in envelopes.items()}

    assert facts(old.found) == facts(old.made["operations"])


def test_the_page_of_every_operation_opens(old):
    approver = old.browser("approver")

    pages = {name: approver.get(f"/operations/{each}/") for name, each in old.ids.items()}

    assert {name: page.status_code for name, page in pages.items()} == dict.fromkeys(old.ids, 200)


def test_the_second_vote_runs_a_request_that_had_one(old):
    assert old.attempts("acme-quorum") == []

    old.browser("guardian").approve(old.ids["half_approved"])

    assert old.outcome(old.ids["half_approved"]) == "verified"
    assert old.payments("acme-quorum") == [1250]


def test_a_request_that_waited_for_an_http_target_runs(old):
    assert old.shop.items["lamp"]["price"] == 30

    old.browser("approver").approve_on_the_page(old.ids["waiting_in_shop"])

    assert old.outcome(old.ids["waiting_in_shop"]) == "verified"
    assert old.shop.items["lamp"]["price"] == 45
    assert [seen.path for seen in old.shop.writes].count("/v1/items/lamp") == 1


def test_a_handle_redeems_once(old):
    handle = old.made["operations"]["unredeemed"]["handle"]
    assert old.attempts("acme-handle") == []

    assert old.agent.call("execute_operation", handle=handle)["code"] is None
    assert old.outcome(old.ids["unredeemed"]) == "verified"

    assert old.agent.call("execute_operation", handle=handle)["code"] == "handle_used"
    assert old.payments("acme-handle") == [1250]


def test_a_retry_joins_the_request_that_waits(old):
    retry = old.agent.call("bank_set_limit", account="acme-retried", limit=500)

    assert (retry["operation_id"], retry["status"]) == (old.ids["retried"], "pending")


def test_a_standing_approval_covers_a_new_call(old):
    call = old.agent.call("bank_set_limit", account="acme-standing", limit=800)

    assert call["status"] == "verified"
    assert old.bank.limit("acme-standing") == 800


def test_a_standing_approval_keeps_its_bounds(old):
    call = old.agent.call("bank_set_limit", account="acme-standing", limit=901)

    assert call["status"] == "pending"
    assert old.bank.limit("acme-standing") != 901


def test_the_static_token_reads(old):
    old.bank.change_limit("acme-static", 71)

    result = old.agent.result("bank_get_account", {"account": "acme-static"})

    assert result["structuredContent"]["limit"] == 71


def test_an_oauth_access_token_reads(old):
    old.bank.change_limit("acme-oauth", 72)
    agent = old.stack.agent(old.made["oauth"]["desk"]["access_token"])

    result = agent.result("bank_get_account", {"account": "acme-oauth"})

    assert result["structuredContent"]["limit"] == 72


def test_an_oauth_refresh_token_gives_a_token_with_the_same_scope(old):
    had = old.made["oauth"]["laptop"]

    new = grant(
        old.stack.url,
        "refresh_token",
        client_id=had["client_id"],
        refresh_token=had["refresh_token"],
    )

    assert new["access_token"] != had["access_token"] and new["scope"] == had["scope"]
    agent = old.stack.agent(new["access_token"])
    assert agent.call("bank_set_limit", account="acme-refreshed", limit=1)["status"] == "pending"


@pytest.mark.parametrize("name", make_data.PEOPLE)
def test_a_browser_is_still_signed_in(old, name):
    assert old.browser(name).is_signed_in


def test_signing_in_still_takes_the_second_factor(old):
    browser, step = Browser(old.stack.url), "/accounts/2fa/authenticate/"

    assert browser.sign_in("guardian") == step
    assert browser.post(step, code="wrong").status_code == 200
    # The next code, since the present one may be the one that enrolled it.
    browser.submit(step, code=totp(old.made["totp_secret"], steps_ahead=1))

    assert browser.is_signed_in


def test_a_request_still_demands_the_second_factor_that_its_rule_did(old):
    refused = old.browser("approver").decide(old.ids["guarded"], "approve")
    assert refused.status_code == 403 and "second factor" in refused.text
    assert old.bank.limit("acme-guarded") == 1000

    old.browser("guardian").approve(old.ids["guarded"])

    assert old.outcome(old.ids["guarded"]) == "verified"
    assert old.bank.limit("acme-guarded") == 500


def test_secrets_still_reach_the_targets(old):
    old.agent.result("bank_get_account", {"account": "acme-secret"})
    old.agent.result("shop_getItem", {"id": "rug"})

    # The bank records no call that lacks its token.
    assert {"account": "acme-secret"} in old.bank.calls("get_account")
    [seen] = [seen for seen in old.shop.seen if seen.path == "/v1/items/rug"]
    assert seen.headers["x-shop-key"] == targets.SHOP_KEY


def test_a_finished_write_can_be_undone(old):
    assert old.bank.limit("acme-done") == 500
    approver = old.browser("approver")

    page = old.browser("operator").submit(f"/operations/{old.ids['finished']}/undo/")
    approver.approve(inverse := page.split("/")[-2])

    # It is the person's own request, not their agent's.
    wait_for(lambda: approver.review(inverse)["status"] in ENDS)
    assert approver.review(inverse)["status"] == "verified"
    assert old.bank.limit("acme-done") == 1000


def test_a_refresh_suspends_no_target(reapplied):
    assert reapplied["bank"] == "bank is as approved: no changes.\n"
    assert reapplied["shop"].startswith("shop is as approved, and this version of Counterseal")


def test_waiting_work_outlasts_applying_the_same_configuration(old, reapplied):
    spares = [old.ids["spare"], old.ids["spare_in_shop"]]
    assert [old.agent.operation(each)["status"] for each in spares] == ["pending", "pending"]

    for each in spares:
        old.browser("approver").approve(each)

    assert [old.outcome(each) for each in spares] == ["verified", "verified"]
    assert (old.bank.limit("acme-spare"), old.shop.items["desk"]["price"]) == (500, 45)


def test_an_unknown_operation_is_settled_by_reading_and_not_sent_again(old):
    assert old.found["unknown"]["status"] == "unknown"

    assert old.outcome(old.ids["unknown"]) == "verified"
    assert len(old.attempts("acme-lost")) == 1


def test_the_old_export_verifies_against_the_old_checkpoint(old, verified):
    assert events_in(verified.old_export) == len(old_events(old))


def test_the_old_receipt_verifies(old, verified):
    assert f"OK: operation {old.ids['finished']} is verified." in verified.receipt
    assert "Its request matches the digest" in verified.receipt


def test_the_chain_verifies_with_new_events_after_the_old_ones(old, verified):
    before = old_events(old)

    assert verified.export.splitlines()[: len(before)] == before
    # The release added one more itself, for the backup.
    assert events_in(verified.chain) > len(before) + 1


def test_the_key_that_signs_checkpoints_is_the_same(old, verified):
    assert verified.key == (old.folder / "key.txt").read_text()


def test_the_old_backup_restores_elsewhere_and_verifies(old, new_database, tmp_path):
    restored = Stack(tmp_path, database_url=new_database())
    statuses = [each["status"] for each in old.made["operations"].values()]
    waiting = statuses.count("pending") + statuses.count("approved")

    said, chain, bank = restored.batch(
        ["backup", "restore", old.folder / "backup.tar.gz"],
        ["audit", "verify", *signed_by_the_release(old)],
        ["tools", "refresh", "bank"],
    )

    assert f" {waiting} unfinished operation(s) are now unknown" in said
    assert events_in(chain) > len(old_events(old))
    # Only with the restored keys can it open the bank's secret.
    assert bank == "bank is as approved: no changes.\n"
