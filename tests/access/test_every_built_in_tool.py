"""Every built-in MCP tool, on the operator's real operation, with everyone's token."""

import json

from tests.support.gateway import Agent

from .world import PEOPLE

# The tool: the thing that it is tried on, its argument, and the status that its owner is told.
TOOLS = {
    "get_operation": ("pending", "operation_id", "pending"),
    "cancel_operation": ("pending", "operation_id", "cancelled"),
    "execute_operation": ("approved", "handle", "queued"),
    "list_operations": ("pending", None, "pending"),
}


def others(gateway):
    found = {
        name: gateway.agent(name, workspace="elsewhere" if name == "outsider" else "default")
        for name in [*PEOPLE, "chief"]
    }
    # The same person, but another agent; and the same person and agent, but another workspace.
    found["operator"] = gateway.agent(agent="nightly")
    gateway.add("operator", ["operator"], ["staff"], "elsewhere")
    return found | {"operator elsewhere": gateway.agent(workspace="elsewhere")}


def test_every_built_in_tool_is_in_the_table(gateway):
    assert set(gateway.agent("newcomer").tools()) == set(TOOLS)


def test_only_the_owner_can_see_or_move_an_operation(world, monkeypatch):
    strangers = others(world.gateway)
    sign_in = {"Cookie": f"sessionid={world.browser('admin').cookies['sessionid'].value}"}
    # No worker runs, so `execute_operation` would wait its longest.
    monkeypatch.setattr("gateway.mcp.exchange.Exchange.seconds_left", 0)
    for tool, (about, argument, status) in TOOLS.items():
        thing = getattr(world, about)()
        real = {argument: thing[argument]} if argument else {}
        made_up = {name: value[:-4] + "0000" for name, value in real.items()}
        before = world.state()

        call = {"name": tool, "arguments": real}
        nobody = Agent(world.gateway, "none").post("tools/call", call, headers=sign_in)
        assert nobody.status_code == 401
        for name, agent in strangers.items():
            reply = agent.call(tool, **real)
            assert reply.body == agent.call(tool, **made_up).body, (tool, name)
            assert reply.code == "not_found" or reply.data["operations"] == [], (tool, name)
            assert not world.telltales(json.dumps(reply.body)), (tool, name)
        assert world.state() == before, tool

        told = world.agent.call(tool, **real).data
        told = told["operations"][0] if "operations" in told else told
        assert (told["operation_id"], told["status"]) == (thing["operation_id"], status)
