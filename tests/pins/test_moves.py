"""An approval is of one system at one address."""

from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.models import StandingApproval
from gateway.catalog import rulebook
from gateway.operations.actions import standing
from gateway.operations.control import revocation
from gateway.operations.upstream import pinning
from tests.support.bank import SECRETS, Bank
from tests.support.waiting import wait_for

from .forms import Tab


@pytest.fixture
def twin(gateway, bank, tmp_path):
    """Another bank with the very same definitions, beside the approved one."""
    gateway.install(bank.configuration(), SECRETS)
    with Bank(tmp_path) as running:
        yield running


def read(gateway):
    return gateway.agent().call("bank_get_account", account="acme-1")


def held_with_a_standing_approval(gateway):
    held = gateway.agent().call("bank_set_limit", account="acme-1", limit=5)
    standing.propose(
        gateway.caller("approver"),
        held.id,
        digest=gateway.operation(held.id).digest,
        within={},
        max_uses=5,
        max_amount_minor=None,
        until=timezone.now() + timedelta(days=1),
    )
    return held


@pytest.mark.parametrize("versions_without_it", [0, 2])
def test_another_address_inherits_no_approval(gateway, twin, versions_without_it):
    held = held_with_a_standing_approval(gateway)
    for _ in range(versions_without_it):
        gateway.apply({})

    gateway.apply(twin.configuration())

    assert read(gateway).code == "unknown_tool"
    assert gateway.operation(held.id).status == "stale"
    assert StandingApproval.objects.get().status == "ended"
    assert len(gateway.events(kind="target.moved", target="bank")) == 1
    assert twin.calls() == []
    gateway.pin("bank")
    assert gateway.agent().call("bank_set_limit", account="acme-1", limit=5).status == "pending"


def test_another_kind_or_command_inherits_none_and_a_revocation_stays(gateway, bank, twin):
    for target in ({"kind": "http", "url": bank.url, "raw": True}, bank.target(stdio=True)):
        gateway.install(bank.configuration())
        gateway.apply({"targets": {"bank": target}})
        assert rulebook.current("default").tools == {}

    revocation.revoke("default", "target", "bank", actor="host")
    gateway.apply(twin.configuration())
    assert pinning.served("default", "bank").state.revoked_at


def test_the_same_address_keeps_its_approval(gateway, bank, twin):
    gateway.apply({})
    gateway.apply(bank.configuration(timeout="9s"))

    assert not read(gateway).is_error


def test_a_write_is_not_verified_by_another_system(gateway, bank, twin):
    twin.record_effect("set_limit", {"account": "acme-1", "limit": 5})
    held = gateway.agent().call("bank_set_limit", account="acme-1", limit=5)
    bank.fault("set_limit", "drop_request")
    gateway.approve(held.id)
    assert gateway.settled(held.id)["status"] == "unknown"

    gateway.install(twin.configuration())

    reads = gateway.operation(held.id).reads
    wait_for(lambda: (now := gateway.operation(held.id)).reads > reads + 1 or now.finished_at)
    assert gateway.operation(held.id).status == "unknown"
    assert twin.calls() == []


def test_a_review_that_was_opened_before_a_move_approves_nothing(gateway, bank, twin):
    gateway.apply(twin.configuration())
    pinning.refresh("default", "bank")
    tab = Tab(gateway)
    tab.open("/targets/bank/review/")
    gateway.apply(bank.configuration())
    pinning.refresh("default", "bank")

    assert "address changed while this page was open" in tab.press("Approve")
    assert read(gateway).code == "unknown_tool"


def test_a_move_in_the_browser_says_first_what_stops(gateway, bank, twin):
    held, tab = held_with_a_standing_approval(gateway), Tab(gateway)
    tab.open("/targets/bank/change/")

    assert "the stored one is not sent anywhere new" in tab.press("Save", url=twin.url)
    assert "refused our credential" in tab.press("Save", token="not-the-right-one")
    page = tab.press("Save", token=twin.token)

    assert "in the workspace default?" in page and "bank loses its approval" in page
    assert held.id in page and "1 standing approval ends" in page and twin.token not in page
    assert gateway.operation(held.id).status == "pending" and not read(gateway).is_error

    assert "Review bank" in tab.press("Save the change", token=twin.token)
    assert gateway.operation(held.id).status == "stale"
    tab.press("Approve")
    assert not read(gateway).is_error and len(twin.calls()) == 1


def test_a_form_that_was_opened_earlier_does_not_move_a_target_back(gateway, twin):
    tab = Tab(gateway)
    tab.open("/targets/bank/change/")
    gateway.install(twin.configuration())

    assert "Someone else changed" in tab.press("Save", timeout="9s", token=twin.token)
    assert tab.address == "/targets/bank/"
    assert rulebook.current("default").document.targets["bank"].url == twin.url


def test_removal_says_first_what_stops_and_takes_the_grants_along(gateway, bank, twin):
    config = bank.configuration()
    config["targets"]["other"] = twin.target()
    config["grants"] = [{**config["grants"][0], "target": t} for t in ("bank", "other", "bank")]
    gateway.install(config)
    held, tab = held_with_a_standing_approval(gateway), Tab(gateway)

    page = tab.open("/targets/bank/remove/")
    assert held.id in page and "2 grants are removed" in page and "cannot be put back" not in page
    assert gateway.operation(held.id).status == "pending"

    assert "bank is removed" in tab.press("Remove now")
    document = rulebook.current("default").document
    assert [*document.targets] == [grant.target for grant in document.grants] == ["other"]
    assert gateway.operation(held.id).status == "stale"


def test_both_ways_to_remove_a_program_say_that_it_cannot_come_back(gateway, bank):
    version = gateway.apply(bank.configuration(stdio=True))
    tab, warning = Tab(gateway), "bank cannot be put back from the web"
    edit = {"source": "version: 1\n", "step": "review", "based_on": version}

    assert warning in tab.open("/targets/bank/remove/")
    assert warning in tab.client.post("/configuration/", edit).content.decode()

    tab.open("/targets/bank/change/")
    tab.press("Save", tool_prefix="b_", url="https://elsewhere.example")
    target = rulebook.current("default").document.targets["bank"]
    assert (target.prefix, target.command, target.url) == ("b_", bank.stdio_command, None)
