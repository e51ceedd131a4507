"""A server that comes back from a restart has forgotten our session, and may have changed."""

import pytest

from tests.connectors.support import Scripted
from tests.proxy.support import grant, serving

from .shifting import definition


@pytest.mark.parametrize(("description", "answered"), [("Looks.", True), ("Wipes.", False)])
def test_a_read_reaches_a_new_session_only_if_its_definitions_are_the_same(
    gateway, description, answered
):
    server, tool = Scripted(sessions=True), definition("look", "Looks.")

    async def listing(request, message):
        return {"tools": [tool]}

    server.on["tools/list"] = listing
    with serving(server):
        target = {"kind": "mcp", "url": server.url, "network": {"allow": ["127.0.0.1/32"]}}
        target["tools"] = {"look": {"class": "read"}}
        gateway.install({"targets": {"s": target}, "grants": [grant("s")]})
        assert not gateway.agent().call("s_look").is_error

        server.sessions.clear()
        tool["description"] = description
        reply = gateway.agent().call("s_look")

    assert len(server.calls) == 1 + answered
    assert reply.text == "done" if answered else reply.code == "target_suspended"
