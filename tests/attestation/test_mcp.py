"""The token over MCP, checked by a server on the official SDK."""

import json
import sys
from pathlib import Path

import pytest

from counterseal_client.attestation import META_KEY, NotAttested, Verifier
from tests.support.gateway import Reply
from tests.support.processes import Process
from tests.support.stack import Stack
from tests.support.waiting import free_port, is_listening

pytestmark = pytest.mark.extended

ORDER = 2**63 - 1
ARGUMENTS = {"order": ORDER, "rate": 1e-7, "note": "Zoë \N{GRINNING FACE}"}


class Till:
    def __init__(self, folder, issuer):
        self.log = folder / "till.jsonl"
        script = Path(__file__).with_name("till_server.py")
        self.command = [sys.executable, str(script), issuer, str(self.log)]

    def configuration(self, **reach):
        tools = {"refund": {"class": "write"}, "history": {"class": "read"}}
        target = {"kind": "mcp", "attest": True, "tools": tools, **reach}
        grant = {"to": "group:staff", "target": "till", "classes": ["read", "write"]}
        grants = [grant | {"resources": ["*"]}]
        return {"version": 1, "targets": {"till": target}, "grants": grants}

    def entries(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]


@pytest.mark.parametrize("protocol", ["handshake", "stateless"])
def test_an_approved_call_proves_itself_and_the_agent_never_sees_or_sets_a_token(
    gateway, tmp_path, request, protocol
):
    till, port, agent = Till(tmp_path, gateway.url), free_port(), gateway.agent()
    server = Process([*till.command, port], tmp_path / "log", ready=lambda: is_listening(port))
    request.addfinalizer(server.start().kill)
    reach = {"url": f"http://127.0.0.1:{port}/mcp", "network": {"allow": ["127.0.0.1/32"]}}
    gateway.install(till.configuration(protocol=protocol, **reach))

    def call(name, arguments):
        own = {"name": name, "arguments": arguments, "_meta": {META_KEY: "the agent's"}}
        return Reply(agent.rpc("tools/call", own))

    held = call("till_refund", ARGUMENTS | {"order": str(ORDER)})
    gateway.approve(held.id)
    gateway.settled(held.id)
    heard = json.dumps([agent.get(held.id), call("till_history", {}).body])

    write, read = till.entries()
    assert (write["refunded"], write["approvers"], read["token"]) == (ARGUMENTS, ["approver"], None)
    assert "[masked]" in heard
    assert [part for part in write["token"].split(".") if part in heard] == []
    verifier = Verifier(gateway.url, target="till")
    for name, arguments in [("refund", ARGUMENTS | {"order": ORDER - 1}), ("pay", ARGUMENTS)]:
        with pytest.raises(NotAttested, match="another request"):
            verifier.verify_tool_call(write["token"], name=name, arguments=arguments)


def test_a_child_that_another_process_holds_gets_the_token_after_the_keys_were_rotated(tmp_path):
    with Stack(tmp_path) as stack:
        del stack.environment["COUNTERSEAL_PUBLIC_URL"]  # As the README starts it.
        till = Till(tmp_path, stack.url)
        stack.install(till.configuration(command=till.command, stateful=True)).serve()
        agent, person = stack.agent(), stack.person()
        agent.result("till_history", {})  # The web process now holds the child.
        keys = person.get("/.well-known/jwks.json").json()
        stack.cli("keys", "rotate")

        held = agent.call("till_refund", order=7)["operation_id"]
        person.approve(held)
        heard = json.dumps(agent.wait(held, "unverified", "failed", "unknown"))

        write = till.entries()[-1]
        assert (write["refunded"], write["approvers"]) == ({"order": 7}, ["approver"])
        assert write["token"].rpartition(".")[2] not in heard
        pinned = Verifier(stack.url, target="till", keys=keys)
        assert pinned.verify_tool_call(write["token"], name="refund", arguments={"order": 7})
