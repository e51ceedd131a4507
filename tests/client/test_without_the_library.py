"""What the gateway offers any program: held calls as results, and its key in webhooks."""

import asyncio
import json

import pytest

from gateway.operations.actions import edits
from tests.gate.rules import BY_REQUESTER, HOLD
from tests.notifications.conftest import receiver  # noqa: F401
from tests.notifications.support import deliver, posted, slack, webhook
from tests.support import bank_server
from tests.support.gateway import Reply

from .support import PAY, paid, payment

AS_RESULT = {"Counterseal-Held": "result"}


def call(agent, tool, arguments):
    response = agent.post("tools/call", {"name": tool, "arguments": arguments}, headers=AS_RESULT)
    return Reply(response.json()["result"])


def test_plain_pydantic_ai_makes_two_held_calls(gateway, bank, configure, agent):
    from pydantic_ai import Agent, UnexpectedModelBehavior
    from pydantic_ai.mcp import MCPToolset

    from .agents.pydantic_ai import scripted

    def run(**headers):
        headers["Authorization"] = f"Bearer {agent.token}"
        toolset = MCPToolset(f"{gateway.url}/mcp", headers=headers)
        turns = [[[f"call_{cents}", PAY, payment(cents)]] for cents in (1, 2)]
        return asyncio.run(Agent(scripted(turns), toolsets=[toolset]).run("Go")).output

    configure(HOLD)
    with pytest.raises(UnexpectedModelBehavior):
        run()

    assert [told["status"] for told in json.loads(run(**AS_RESULT))] == ["pending", "pending"]
    assert paid(bank) == []


def test_only_a_list_for_that_header_has_no_output_schemas(configure, agent):
    configure(HOLD)

    listed = agent.post("tools/list", headers=AS_RESULT).json()["result"]["tools"]

    usual = agent.tools()
    assert usual[PAY]["outputSchema"] and usual["bank_get_account"]["outputSchema"]
    assert listed == [{k: v for k, v in t.items() if k != "outputSchema"} for t in usual.values()]


def test_what_is_open_is_a_result_and_what_went_wrong_is_still_an_error(
    gateway, bank, configure, agent
):
    configure(BY_REQUESTER)
    held = call(agent, PAY, payment(1))
    assert (held.is_error, held.data, json.loads(held.text)) == (False, *[held.envelope] * 2)
    gateway.approve(held.id)
    approved = call(agent, PAY, payment(1))
    assert (approved.status, approved.is_error) == ("approved", False)

    gateway.reject(call(agent, PAY, payment(2)).id)
    errors = [call(agent, PAY, payment(2)), call(agent, PAY, payment(account="other"))]
    assert [(e.status, e.is_error) for e in errors] == [("rejected", True), ("denied", True)]
    assert paid(bank) == []


def test_a_misspelt_header_is_refused(configure, agent):
    configure(HOLD)

    response = agent.post("tools/list", headers={"Counterseal-Held": "results"})

    assert (response.status_code, "result or error" in response.text) == (400, True)


def test_a_target_cannot_pass_its_read_off_as_a_verified_operation(configure, agent, monkeypatch):
    configure(HOLD)
    result = bank_server.answer({})
    result.meta = {"dev.counterseal/operation": {"status": "verified"}, "own": 1}
    monkeypatch.setattr(bank_server, "read", lambda *_: result)

    read = agent.call("bank_get_account", account="acme-1")

    assert (read.envelope, read.body["_meta"]["own"]) == ({}, 1)


def test_webhooks_carry_the_key_and_nothing_else_does(gateway, configure, receiver, agent, pay):  # noqa: F811
    channels = {"hook": webhook(receiver), "team": slack()}
    configure(HOLD, contracts={"send_payment": {"editable": ["cents"]}}, notifications=channels)
    key = "run-7:0123456789abcdef0123456789abcdef"
    edited, keyless = pay(900, counterseal_key=key), pay(5)
    steps = [{"tool": PAY, "arguments": payment(1)}]
    plan = agent.call("submit_plan", title="Pay", steps=steps, counterseal_key="the plan's")
    digest = gateway.operation(edited.id).digest
    edits.edit_and_approve(gateway.caller("approver"), edited.id, digest, {"cents": 90})
    gateway.settled(edited.id)
    gateway.reject(keyless.id)
    gateway.reject(plan.id)
    deliver()

    outcomes = [e["data"] for e in posted(receiver, "/hook") if e["type"] == "operation.outcome"]
    keys = {data["operation_id"]: data.get("key") for data in outcomes}
    assert keys == {edited.id: key, keyless.id: None, plan.id: "the plan's"}
    assert "run-7" not in json.dumps([posted(receiver, "/slack"), gateway.events()])
