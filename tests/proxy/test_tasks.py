"""A held call is a task for a client that declares the extension."""

import json
import subprocess
from pathlib import Path

import pytest

from gateway.identity import credentials
from gateway.operations.actions import release
from tests.support import programs
from tests.support.bank import SECRETS

from .support import TASKS, stateless

ENVELOPE = "dev.counterseal/operation"
LIMIT = {"name": "bank_set_limit", "arguments": {"account": "acme-1", "limit": 5}}


@pytest.fixture
def agent(gateway, bank):
    gateway.install(bank.configuration(), SECRETS)
    return gateway.agent()


def start(agent, call=LIMIT):
    return stateless(agent, "tools/call", call, TASKS)["result"]


def about(agent, method, task, **params):
    return stateless(agent, f"tasks/{method}", {"taskId": task["taskId"], **params}, TASKS)


@pytest.mark.extended
def test_the_typescript_sdk_follows_a_task_to_its_result(gateway, bank, agent):
    script = Path(__file__).with_name("tasks_client.mjs").read_text()
    with subprocess.Popen(
        [programs.require("node"), "--input-type=module", "--eval", script],
        cwd=programs.require_node_package("@modelcontextprotocol/client"),
        env=programs.environment(
            URL=f"{gateway.url}/mcp", TOKEN=agent.token, CALL=json.dumps(LIMIT)
        ),
        stdout=subprocess.PIPE,
    ) as node:
        try:
            task = json.loads(node.stdout.readline())
            assert task["status"] == "working"
            assert f"{gateway.url}/operations/{task['taskId']}/" in task["statusMessage"]
            assert not bank.effects()
            gateway.approve(task["taskId"])
            done = json.loads(node.stdout.readline())
        finally:
            node.kill()
    assert done["status"] == "completed" and done["result"]["structuredContent"]["ok"]
    assert done["result"]["_meta"][ENVELOPE]["status"] == "verified"
    assert len(bank.effects()) == 1


def test_only_a_held_call_from_a_declaring_client_is_a_task(agent):
    ordinary = stateless(agent, "tools/call", LIMIT)["result"]
    assert (ordinary["resultType"], ordinary["isError"]) == ("complete", True)
    operation_id = ordinary["_meta"][ENVELOPE]["operation_id"]
    assert start(agent)["taskId"] == operation_id
    for name, arguments in [
        ("bank_get_account", {"account": "acme-1"}),
        ("bank_set_limit", {"account": "other", "limit": 5}),
        ("get_operation", {"operation_id": operation_id}),
    ]:
        assert start(agent, {"name": name, "arguments": arguments})["resultType"] == "complete"
    assert stateless(agent, "tasks/get", {"taskId": operation_id})["error"]["code"] == -32021


def test_a_rejection_completes_the_task_with_an_error(gateway, bank, agent):
    task = start(agent)
    gateway.reject(task["taskId"], comment="No.")
    done = about(agent, "get", task)["result"]
    assert (done["status"], done["result"]["isError"]) == ("completed", True)
    assert done["result"]["_meta"][ENVELOPE]["status"] == "rejected"
    assert not bank.effects()


def test_cancelling_the_task_cancels_the_operation(gateway, agent):
    task = start(agent)
    for _ in range(2):
        assert about(agent, "cancel", task)["result"]["resultType"] == "complete"
    assert about(agent, "get", task)["result"]["status"] == "cancelled"
    assert gateway.operation(task["taskId"]).status == "cancelled"


def test_an_answer_from_the_client_approves_nothing(gateway, agent):
    task = start(agent)
    assert "result" in about(agent, "update", task, inputResponses={"a": {"action": "accept"}})
    assert gateway.operation(task["taskId"]).status == "pending"


def test_the_requester_gets_the_handle_when_the_release_is_theirs(gateway, bank):
    rule = {"name": "mine", "when": 'class != "read"', "then": "approve", "release": "requester"}
    gateway.install(bank.configuration() | {"rules": [rule]}, SECRETS)
    task = start(gateway.agent())
    gateway.approve(task["taskId"])
    handle = about(gateway.agent(), "get", task)["result"]["result"]["_meta"][ENVELOPE]["handle"]
    assert not bank.effects()
    assert gateway.agent().call("execute_operation", handle=handle).status == "verified"


@pytest.mark.parametrize("sequel", ["queued", "cancelled"])
def test_a_task_that_has_ended_keeps_its_status(gateway, bank, sequel):
    rule = {"name": "mine", "when": 'class != "read"', "then": "approve", "release": "requester"}
    gateway.install(bank.configuration() | {"rules": [rule]}, SECRETS)
    agent = gateway.agent()
    task = start(agent)
    gateway.approve(task["taskId"])
    assert about(agent, "get", task)["result"]["status"] == "completed"

    with gateway.worker.stopped():
        act = release.run if sequel == "queued" else release.cancel
        act(credentials.authenticate(agent.token), task["taskId"])
        later = about(agent, "get", task)["result"]

    assert (later["status"], later["_meta"][ENVELOPE]["status"]) == ("completed", sequel)


def test_another_callers_task_looks_like_a_missing_one(gateway, agent):
    task, missing = start(agent), about(agent, "get", {"taskId": "op_none"})["error"]
    assert missing["code"] == -32602
    for stranger in (gateway.agent("teammate"), gateway.agent(agent="other")):
        for method in ("get", "update", "cancel"):
            assert about(stranger, method, task)["error"] == missing
    assert gateway.operation(task["taskId"]).status == "pending"
