"""What was shown is what runs: any change voids the approval."""

import json

import pytest

from approvals.models import Payload
from tests.gate.rules import ALLOW, HOLD, TWO_OF_FINANCE, refused
from tests.support.waiting import wait_for


def test_if_the_state_moved_nothing_is_sent_and_the_agent_learns_how(
    gateway, bank, configure, set_limit
):
    configure()
    held = set_limit()
    bank.change_limit("acme-1", 77)

    gateway.approve(held.id)

    told = gateway.settled(held.id)
    assert (told["status"], told["executed"]) == ("stale", "no")
    assert (told["before"], told["observed"]) == ({"limit": 1000}, {"limit": 77})
    assert bank.calls("set_limit") == []


def test_of_two_approvals_on_one_resource_the_second_is_stale(gateway, bank, configure, set_limit):
    configure()
    ids = [set_limit(limit).id for limit in (5, 7)]

    with gateway.worker.stopped():
        for operation_id in ids:
            gateway.approve(operation_id)

    assert sorted(gateway.settled(each)["status"] for each in ids) == ["stale", "verified"]
    assert len(bank.effects()) == 1


def test_a_late_preview_changes_the_digest_and_voids_earlier_votes(
    gateway, bank, configure, set_limit
):
    configure(TWO_OF_FINANCE)
    bank.fault("get_account", "error_before", times=None)
    held = set_limit()
    blind = gateway.approve(held.id)
    assert blind.preview == "failed"

    bank.heal()
    wait_for(lambda: gateway.operation(held.id).preview == "read")

    assert gateway.operation(held.id).digest != blind.digest
    assert gateway.approve(held.id, by="second-approver").status == "pending"
    gateway.approve(held.id)
    assert gateway.settled(held.id)["status"] == "verified"


def _new_contract(config):
    config["targets"]["bank"]["tools"]["set_limit"]["consequence"] = "Something else."


def _another_server(config):
    config["targets"]["bank"]["url"] += "?elsewhere"


def _stricter_rule(config):
    config["rules"].append({"name": "stricter", **TWO_OF_FINANCE})


def _denying_rule(config):
    config["rules"].append({"name": "no", "when": "true", "then": "deny"})


def _no_grant(config):
    config["grants"] = []


@pytest.mark.parametrize(
    ("change", "status"),
    [
        (_new_contract, "stale"),
        (_another_server, "stale"),
        (_stricter_rule, "stale"),
        (_denying_rule, "stale"),
        (_no_grant, "revoked"),
    ],
)
def test_a_new_configuration_stops_what_it_would_not_let_run(
    gateway, bank, configure, set_limit, change, status
):
    config = configure(HOLD)
    pending, queued = set_limit(5), set_limit(7)
    with gateway.worker.stopped():
        gateway.approve(queued.id)
        change(config)
        gateway.apply(config)

    assert [gateway.settled(each.id)["status"] for each in (pending, queued)] == [status] * 2
    with refused("closed"):
        gateway.approve(pending.id)
    assert bank.calls("set_limit") == []


def test_an_unrelated_or_looser_configuration_voids_nothing_and_frees_nothing(
    gateway, bank, configure, set_limit
):
    config = configure(HOLD)
    held = set_limit()

    gateway.apply({**config, "rules": [{"name": "free", "when": "true", **ALLOW}]})

    assert (gateway.operation(held.id).status, bank.effects()) == ("pending", [])
    gateway.approve(held.id)
    assert gateway.settled(held.id)["status"] == "verified"


def test_stored_arguments_that_no_longer_fit_the_digest_are_not_sent(gateway, bank, configure, pay):
    configure()
    held = pay()
    with gateway.worker.stopped():
        gateway.approve(held.id)
        payload = Payload.objects.get(pk=held.id)
        forged = {**json.loads(payload.request["arguments"]), "to": "thief"}
        payload.request = {**payload.request, "arguments": json.dumps(forged)}
        payload.save()

    assert gateway.settled(held.id)["code"] == "digest_changed"
    assert bank.effects() == []


def test_a_row_that_says_queued_without_votes_does_not_run(gateway, bank, configure, pay):
    configure()
    operation = gateway.operation(pay().id)
    operation.status, operation.due_at = "queued", operation.created_at
    operation.save()

    assert gateway.settled(operation.id)["status"] == "revoked"
    assert bank.effects() == []
