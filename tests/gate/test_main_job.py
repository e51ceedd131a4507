"""An agent asks, a person approves, the worker runs it and reads it back."""

import json

from tests.support.bank import SECRETS


def test_a_read_passes_at_once_and_is_recorded(gateway, bank):
    gateway.install(bank.configuration(), SECRETS)

    reply = gateway.agent().call("bank_get_account", account="acme-1")

    assert json.loads(reply.text)["limit"] == 1000
    assert not reply.envelope
    [event] = gateway.events(kind="call", tool="get_account")
    assert (event["decision"], event["outcome"], event["class"]) == ("allow", "ok", "read")


def test_a_write_waits_for_a_person_then_runs_once_and_is_verified(gateway, bank):
    gateway.install(bank.configuration(), SECRETS)
    agent = gateway.agent()

    held = agent.call("bank_set_limit", account="acme-1", limit=5)

    assert (held.is_error, held.status, held.envelope["executed"]) == (True, "pending", "no")
    assert held.data is None
    assert json.loads(held.text) == held.envelope
    assert held.envelope["approval_url"] == f"{gateway.url}/operations/{held.id}/"
    assert bank.limit("acme-1") == 1000

    gateway.approve(held.id)
    done = agent.get(held.id, wait=25)

    assert (done["status"], done["executed"], done["observed"]) == ("verified", "yes", {"limit": 5})
    assert (bank.limit("acme-1"), len(bank.effects())) == (5, 1)
    moves = [event["status"] for event in gateway.events(operation=held.id, kind="operation.moved")]
    assert moves == ["approved", "queued", "executing", "verifying", "verified"]
