from gateway.operations.setup import secrets
from tests.connectors.support import LOOPBACK, Scripted

from .support import grant, serving


async def one_tool(request, message):
    return {"tools": [{"name": "look", "inputSchema": {"type": "object"}}]}


def test_a_secret_that_is_set_again_is_used_from_the_next_call(gateway):
    server = Scripted()
    server.on["tools/list"] = one_tool
    with serving(server):
        target = {
            "kind": "mcp",
            "url": server.url,
            "network": LOOPBACK,
            "auth": {"bearer": {"secret": "key"}},
            "tools": {"look": {"class": "read"}},
        }
        gateway.install({"targets": {"s": target}, "grants": [grant("s")]}, {"key": "first-key"})
        gateway.agent().call("s_look")
        secrets.store("default", "key", "second-key", actor="host")
        gateway.agent().call("s_look")
    presented = [request.headers["Authorization"] for request in server.calls]
    assert presented == ["Bearer first-key", "Bearer second-key"]
