"""`counterseal-connect`, started by the MCP SDK's stdio client."""

import asyncio
import json
import os
import re
import socket
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
from mcp import Client, MCPError, StdioServerParameters

from approvals.models import Operation
from tests.gate.rules import HOLD
from tests.support.remote import RemotePerson, http_client
from tests.support.waiting import wait_for

from .support import CONNECT, PAY, Proxy, paid, payment

pytestmark = pytest.mark.extended


def through(url, environment, use, *options, mode="auto"):
    async def main():
        bridge = StdioServerParameters(command=CONNECT, args=[url, *options], env=environment)
        async with Client(bridge, mode=mode) as client:
            return await use(client)

    return asyncio.run(main())


def command(*arguments, input="", **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "COUNTERSEAL_TOKEN"}
    options = {"env": inherited | environment, "capture_output": True, "text": True}
    return subprocess.run([CONNECT, *arguments], input=input, timeout=120, **options)


@pytest.mark.parametrize(("mode", "held"), [("legacy", "error"), ("auto", "result")])
def test_a_payment_with_a_token(gateway, bank, configure, agent, mode, held):
    configure(HOLD)

    async def ignore(*_):
        pass

    async def use(client):
        assert (client.protocol_version >= "2026") == (mode == "auto")
        assert PAY in [tool.name for tool in (await client.list_tools()).tools]
        # Asking for progress makes the gateway answer with a stream.
        first = await client.call_tool(
            PAY, payment(to="Dachdecker Müller"), progress_callback=ignore
        )
        assert (first.is_error, paid(bank)) == (held == "error", [])
        operation_id = json.loads(first.content[0].text)["operation_id"]
        follow = {"operation_id": operation_id, "wait_seconds": 25}
        waiting = asyncio.create_task(client.call_tool("get_operation", follow))
        await client.call_tool("bank_get_account", {"account": "acme-1"})
        assert not waiting.done()
        await asyncio.to_thread(gateway.approve, operation_id)
        return (await waiting).structured_content["status"]

    environment = {"COUNTERSEAL_TOKEN": agent.token}
    assert through(gateway.url, environment, use, "--held", held, mode=mode) == "verified"
    assert [each["to"] for each in bank.payments()] == ["Dachdecker Müller"]


def test_a_lost_answer_is_reported_and_the_bridge_goes_on(gateway, configure, agent):
    configure(HOLD)

    async def use(client):
        with pytest.raises(MCPError, match="may have been filed"):
            await client.call_tool(PAY, payment())
        return (await client.call_tool("list_operations", {})).structured_content["operations"]

    with Proxy(gateway) as proxy:
        proxy.lose = 1
        [listed] = through(proxy.url, {"COUNTERSEAL_TOKEN": agent.token}, use)

    assert (listed["operation_id"], proxy.calls) == (Operation.objects.get().pk, 2)


def test_a_cancelled_request_is_closed_and_gets_no_answer():
    def send(**message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=bridge.stdin, flush=True)

    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(120)
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        environment = os.environ | {"COUNTERSEAL_TOKEN": "cs_any"}
        with subprocess.Popen([CONNECT, url], env=environment, **options) as bridge:
            send(id=1, method="tools/call", params={"name": "slow"})
            with server.accept()[0] as unanswered:
                unanswered.settimeout(120)
                assert unanswered.recv(4) == b"POST"
                send(method="notifications/cancelled", params={"requestId": 1})
                while unanswered.recv(4096):  # until the bridge closes it
                    pass
            server.close()
            send(id=2, method="ping")
            [answer] = map(json.loads, bridge.communicate(timeout=120)[0].splitlines())

    assert (answer["id"], "Nothing was sent" in answer["error"]["message"]) == (2, True)


def test_mistakes_are_named(gateway):
    request = json.dumps({"jsonrpc": "2.0", "id": "a", "method": "tools/list"})

    refused = command(gateway.url, input=f"not JSON\n{request}\n", COUNTERSEAL_TOKEN="cs_wrong")
    empty = command(gateway.url, COUNTERSEAL_TOKEN="")

    answer = json.loads(refused.stdout.splitlines()[-1])
    assert (answer["id"], "refused the token" in answer["error"]["message"]) == ("a", True)
    assert "cs_wrong" not in refused.stdout + refused.stderr
    assert (empty.returncode, "set COUNTERSEAL_TOKEN" in empty.stderr) == (2, True)


def test_oauth_signs_in_steps_up_remembers_and_signs_out(gateway, bank, configure, tmp_path):
    configure(HOLD)
    opened, browser = tmp_path / "opened", tmp_path / "browser"
    opened.touch()
    browser.write_text(f'#!/bin/sh\necho noise\necho "$1" >> {opened}\n')
    browser.chmod(0o755)
    environment = {"BROWSER": str(browser), "XDG_STATE_HOME": str(tmp_path / "state")}
    operator = RemotePerson(gateway.url, "operator", gateway.password)

    def consent(number, classes):
        wait_for(lambda: len(opened.read_text().split()) > number, timeout=120)
        with http_client() as http:
            page = http.get(opened.read_text().split()[number]).headers["location"]
            assert page.startswith(gateway.url)
            csrf = re.search(
                r'name="csrfmiddlewaretoken" value="(\w+)', operator.http.get(page).text
            )
            form = {"agent": "desk", "classes": classes, "allow": 1, "csrfmiddlewaretoken": csrf[1]}
            callback = operator.http.post(page, data=form).headers["location"]
            assert urlsplit(callback).hostname == "127.0.0.1"
            http.get(callback).raise_for_status()

    async def pay(client):
        return json.loads((await client.call_tool(PAY, payment())).content[0].text)

    with ThreadPoolExecutor(1) as person:
        consents = [
            person.submit(consent, *each) for each in enumerate([["read"], ["read", "operate"]])
        ]
        held = through(gateway.url, environment, pay)
    assert [each.result() for each in consents] == [None, None]
    assert (held["status"], gateway.operation(held["operation_id"]).agent) == ("pending", "desk")
    kept = [folder := tmp_path / "state/counterseal-connect", *folder.iterdir()]
    assert [stat.S_IMODE(path.stat().st_mode) for path in kept] == [0o700, 0o600]

    assert through(gateway.url, environment, pay)["operation_id"] == held["operation_id"]
    assert (len(opened.read_text().split()), paid(bank)) == (2, [])
    assert command(gateway.url, "--sign-out", **environment).stdout == "Signed out.\n"

    with ThreadPoolExecutor(1) as person:
        person.submit(consent, 2, ["read"])
        assert command(gateway.url, "--sign-in", **environment).stdout.endswith("/mcp.\n")
