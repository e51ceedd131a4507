"""One odd pin must not take a review page, or every agent's list, down with it."""

import pytest

from gateway.connectors.base import Listing
from gateway.operations.upstream import moves, pinning, suspensions


@pytest.mark.parametrize("schema", [None, [], "object"])
def test_a_schema_that_is_no_object_disables_only_its_tool(gateway, notes, schema):
    tools = [*notes.tools, {"name": "odd", "inputSchema": schema}]
    seen = suspensions.record_definitions("default", "notes", Listing(tools=tools)).seen_hash
    assert b"cannot be served" in gateway.client("admin").get("/targets/notes/review/").content
    pinning.approve("default", "notes", seen, actor="host")
    assert "notes_get_note" in gateway.agent().tools()


@pytest.fixture
def turned_http(gateway, notes, monkeypatch):
    """As the first release stored it, which kept the pin."""
    monkeypatch.setattr(moves, "withdraw_approvals", lambda applied: None)
    changed = notes.configuration()
    changed["targets"]["notes"] |= {"kind": "http", "raw": True}
    gateway.apply(changed)


def test_a_target_that_changes_its_kind_breaks_no_list(gateway, turned_http):
    assert "get_operation" in gateway.agent().tools()
    assert gateway.client("admin").get("/targets/notes/").status_code == 200
    assert gateway.client("admin").get("/targets/notes/operations/").context["total"] == 0


def test_a_call_by_a_pin_of_another_kind_suspends_the_target(gateway, turned_http):
    assert gateway.agent().call("notes_get_note", id="a").code == "target_suspended"
