"""The same call or plan again, after its session was lost."""

import pytest

from gateway.operations.upstream.sessions import holding

from .tabs import look, lose

both = pytest.mark.parametrize("over", ["stdio", "http"])


@pytest.fixture(autouse=True)
def _no_round_notices_the_loss(monkeypatch):
    monkeypatch.setattr(holding, "ROUND_SECONDS", 60)


@both
def test_a_plan_is_not_answered_from_a_session_whose_end_nobody_has_noticed(gateway, tabs, over):
    gateway.install(tabs.configuration(over=over))
    plan = {"title": "Go", "steps": [{"tool": "web_go", "arguments": {"url": "one"}}]}
    first = (agent := gateway.agent()).call("submit_plan", **plan)
    assert gateway.settled(first.id)["status"] == "verified"
    assert agent.call("submit_plan", **plan).id == first.id
    lose(tabs, look(agent))
    assert agent.call("submit_plan", **plan).code == "session_lost"
    again = gateway.operation(agent.call("submit_plan", **plan).id)
    assert (again.status, again.duplicate_of_id, tabs.visits) == ("pending", first.id, ["one"])


@pytest.mark.parametrize("tool", ["web_go", "web_click"])
def test_nor_is_a_call_whose_server_has_forgotten_the_session(gateway, tabs, tool):
    gateway.install(tabs.configuration(over="http"))
    gateway.settled((agent := gateway.agent()).call(tool, url="one").id)
    lose(tabs, look(agent))
    assert (agent.call(tool, url="one").code, tabs.visits) == ("session_lost", ["one"])


@pytest.mark.parametrize("tool", ["web_go", "web_buy"])
def test_an_effect_that_the_new_session_shows_is_a_plain_repeat(gateway, tabs, tool):
    gateway.install(tabs.configuration())
    first = (agent := gateway.agent()).call(tool, url="one")
    if first.status == "pending":
        gateway.approve(first.id)
    assert gateway.settled(first.id)["status"] == "verified"
    (tabs.folder / "saved").write_text("one")
    lose(tabs, look(agent))
    assert agent.call(tool, url="one").code == "session_lost"
    again = agent.call(tool, url="one")
    assert (again.id, again.status, tabs.visits) == (first.id, "verified", ["one"])
    assert gateway.agent(agent="other").call(tool, url="one").status == "pending"


@pytest.mark.parametrize("where", ["argument", "meta"])
def test_a_key_is_answered_though_the_class_depends_on_a_lost_state(gateway, tabs, where):
    configuration = tabs.configuration()
    klass = "${{ before.page == 'checkout' ? 'operate' : 'write' }}"
    configuration["targets"]["web"]["tools"]["go"]["class"] = klass
    gateway.install(configuration)
    agent = gateway.agent()

    def go(url):
        call = {"name": "web_go", "arguments": {"url": url}}
        if where == "meta":
            call["_meta"] = {"dev.counterseal/key": "k"}
        else:
            call["arguments"]["counterseal_key"] = "k"
        return agent.rpc("tools/call", call)["_meta"]["dev.counterseal/operation"]

    first = go("one")["operation_id"]
    assert gateway.settled(first)["status"] == "verified"
    lose(tabs, look(agent))
    assert go("one").get("operation_id") == first
    assert go("two")["code"] == "key_conflict"
    # The agent has yet to hear of the loss.
    assert (agent.call("web_look").code, tabs.visits) == ("session_lost", ["one"])
