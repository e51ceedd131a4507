"""A client decides when its body arrives, and gains nothing by it."""

import asyncio
import http.client
import json
import time
from contextlib import closing

import pytest

from gateway.operations.control import revocation
from gateway.policy import bodies

READ = {"name": "bank_get_account", "arguments": {"account": "acme-1"}}
CALL = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": READ}).encode()


def begin(gateway, agent, body, *, chunked=False):
    """Sends all but the last byte. Returns the connection and what is left to send."""
    connection = http.client.HTTPConnection(gateway.url.removeprefix("http://"), timeout=20)
    connection.putrequest("POST", "/mcp")
    connection.putheader("Authorization", f"Bearer {agent.token}")
    connection.putheader("Accept", "application/json, text/event-stream")
    connection.putheader("Content-Type", "application/json")
    if chunked:
        connection.putheader("Transfer-Encoding", "chunked")
        body = b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
    else:
        connection.putheader("Content-Length", len(body))
    connection.endheaders(body[:-1])
    time.sleep(0.3)  # for the gateway to do whatever it does with the headers
    return closing(connection), body[-1:]


@pytest.mark.parametrize("revoked", [False, True])
@pytest.mark.parametrize(("padding", "chunked"), [(0, False), (100_000, False), (0, True)])
def test_a_body_held_back_does_not_outlast_a_revocation(
    gateway, bank, configure, agent, padding, chunked, revoked
):
    configure()
    opened, rest = begin(gateway, agent, CALL + b" " * padding, chunked=chunked)
    with opened as connection:
        if revoked:
            revocation.revoke("default", "agent", "assistant", actor="host")
        connection.send(rest)
        response = connection.getresponse()
        answer = response.status, b"acme-1" in response.read()

    assert answer == ((401, False) if revoked else (200, True))
    assert len(gateway.events(kind="call", tool="get_account")) == (0 if revoked else 1)


@pytest.mark.parametrize("padding", [0, 100_000])
def test_a_body_that_never_ends_is_given_up(gateway, configure, agent, monkeypatch, padding):
    configure()
    monkeypatch.setattr(bodies, "ARRIVAL_SECONDS", 0.1)

    with begin(gateway, agent, CALL + b" " * padding)[0] as connection:
        response = connection.getresponse()

        assert response.status == 408
        assert b"must arrive within" in response.read()


def test_half_a_body_is_not_taken_for_a_whole_one():
    messages = iter(
        [
            {"type": "http.request", "body": b"decision=approve&amount=1", "more_body": True},
            {"type": "http.disconnect"},
        ]
    )

    async def receive():
        return next(messages)

    with pytest.raises(bodies.Excessive, match="ended before"):
        asyncio.run(bodies.read(receive, b"28", 1000))
