import re

import pytest

from gateway.catalog import publishing
from gateway.config.loading import Invalid
from tests.http_targets.described import operation
from tests.http_targets.steps import approved

PORTABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,47}")


def test_every_name_is_portable_and_its_own():
    own = ["a.b", "a_b", "a b", "2fa", "_2fa", "-x", "", "x" * 49, "x" * 50, "a.b\n"]
    names = {publishing.tool_name("", name) for name in own}

    assert len(names) == len(own) and all(map(PORTABLE.fullmatch, names))
    assert {"a_b", "_2fa"} < names


def test_new_and_old_names_reach_the_target_as_its_own(gateway, notes):
    rule = {"name": "r", "when": 'tool == "catalog.list" && "x" in args["tags[]"]', "then": "deny"}
    gateway.install(notes.configuration([rule]))
    agent = gateway.agent()
    tools = agent.tools()
    (name,) = (each for each in tools if "catalog" in each)
    assert all(map(PORTABLE.fullmatch, tools))
    assert list(tools[name]["inputSchema"]["properties"]) == ["tags"]

    assert not agent.call(name, tags=["a"]).is_error
    assert not agent.call("notes_catalog.list", **{"tags[]": ["b"]}).is_error
    assert agent.call(name, tags=["x"]).code == "policy_denied"
    assert notes.sent_to("catalog.list") == [{"tags[]": ["a"]}, {"tags[]": ["b"]}]


def test_an_http_operation_with_odd_names(gateway, api):
    api.respond = lambda seen: (200, {})
    paths = {"/calls": {"get": operation("calls.list", "Start<", "Start>", "$.xgafv")}}
    agent = api.install(gateway, paths)
    (tool,) = (each for name, each in agent.tools().items() if "calls" in name)

    assert PORTABLE.fullmatch(tool["name"])
    assert not agent.call(tool["name"], Start_lt="9", Start_gt="1", xgafv="2").is_error
    assert api.calls[-1].query == {"Start<": "9", "Start>": "1", "$.xgafv": "2"}


def test_renaming_voids_nothing_and_the_old_name_works(gateway, notes):
    gateway.install(notes.configuration())
    agent = gateway.agent()
    held = agent.call("notes_tag", id=5)

    renamed = {"tag": {"publish_as": "label", "long_integers": ["codes"]}}
    gateway.apply(notes.configuration(tools=renamed, drop_arguments=["toolCallId"]))

    assert "label" in agent.tools() and "notes_tag" not in agent.tools()
    assert agent.call("label", id=5).id == agent.call("notes_tag", id=5).id == held.id
    approved(gateway, held)
    assert notes.sent_to("tag") == [{"id": 5}]


def test_a_name_that_is_taken_or_not_portable_is_refused(gateway, notes):
    gateway.install(notes.configuration())

    for name in ("notes_give", "get_operation", "submit_plan", "a.b", "", "x" * 49):
        with pytest.raises(Invalid):
            gateway.apply(notes.configuration(tools={"tag": {"publish_as": name}}))
    assert "notes_tag" in gateway.agent().tools()


def test_a_tool_that_is_not_exposed_has_no_old_name_either(gateway, notes):
    gateway.install(notes.configuration(tools={"catalog.list": {"expose": False}}))
    assert gateway.agent().call("notes_catalog.list").code == "unknown_tool"


def test_the_targets_own_schema_still_decides_after_defaults(gateway, notes):
    notes.tool("tag")["inputSchema"]["oneOf"] = [{"required": ["why"]}, {"required": ["pinned"]}]
    gateway.install(notes.configuration(tools={"tag": {"defaults": {"why": "none"}}}))

    assert gateway.agent().call("notes_tag", id=5).status == "pending"
    assert gateway.agent().call("notes_tag", id=5, why="a", pinned=True).code == "invalid_arguments"
