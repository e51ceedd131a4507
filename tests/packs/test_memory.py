"""The memory pack, against the real server."""

import json

import pytest

from gateway.catalog import review, rulebook, suggestions
from gateway.operations.actions import undo
from tests.support import programs

pytestmark = pytest.mark.extended

ROOF = {"name": "site-roof", "entityType": "project", "observations": ["leaks"]}
DOOR = {"name": "site-door", "entityType": "project", "observations": []}
AFTER = {"from": "site-door", "to": "site-roof", "relationType": "follows"}


class Memory:
    def __init__(self, gateway, file):
        self.gateway, self.file = gateway, file

    def stored(self, kind):
        rows = [json.loads(line) for line in self.file.read_text().splitlines()]
        return [row for row in rows if row.pop("type") == kind]

    def finish(self, operation_id):
        self.gateway.approve(operation_id)
        return self.gateway.settled(operation_id)["status"]

    def run(self, tool, **arguments):
        self.last = self.gateway.agent().call(f"memory_{tool}", **arguments).id
        return self.finish(self.last)

    def undo(self):
        return self.finish(undo.undo(self.gateway.caller("operator"), self.last).id)


@pytest.fixture
def memory(gateway, tmp_path):
    file = tmp_path / "memory.jsonl"
    file.write_text(json.dumps({"type": "entity", **ROOF}))
    command = [programs.require("node"), programs.require("mcp-server-memory")]
    target = {"kind": "mcp", "command": command, "env": {"MEMORY_FILE_PATH": str(file)}}
    grant = {"target": "memory", "classes": ["read", "write", "destructive"]}
    gateway.install(
        {
            "targets": {"memory": {**target, "pack": "memory", "timeout": "120s"}},
            "grants": [
                {**grant, "to": "user:operator", "resources": ["*"]},
                {**grant, "to": "user:teammate", "resources": ["site-*"]},
            ],
        }
    )
    return Memory(gateway, file)


def test_every_tool_has_a_contract_and_every_write_a_read(memory):
    book = rulebook.current("default")
    entries = review.of(book, "memory", book.targets["memory"].state.pinned).tools
    assert all(suggestions.is_classed(e.tool) and not e.findings for e in entries)
    assert all(e.tool.contract.observe for e in entries if e.tool.can_write)


def test_what_is_created_is_read_back_and_can_be_undone(memory):
    assert memory.run("create_entities", entities=[ROOF, DOOR]) == "verified"
    assert memory.stored("entity") == [ROOF, DOOR]
    assert (memory.undo(), memory.stored("entity")) == ("verified", [ROOF])

    facts = [{"entityName": "site-roof", "contents": ["leaks", "is slate"]}]
    assert memory.run("add_observations", observations=facts) == "verified"
    assert memory.stored("entity")[0]["observations"] == ["leaks", "is slate"]
    assert (memory.undo(), memory.stored("entity")) == ("verified", [ROOF])

    assert memory.run("create_relations", relations=[AFTER]) == "verified"
    assert memory.stored("relation") == [AFTER]
    assert (memory.undo(), memory.stored("relation")) == ("verified", [])


def test_what_is_deleted_is_read_back_and_can_be_undone(gateway, memory):
    memory.run("create_relations", relations=[AFTER])
    assert memory.run("delete_relations", relations=[AFTER]) == "verified"
    assert memory.stored("relation") == []
    assert (memory.undo(), memory.stored("relation")) == ("verified", [AFTER])

    facts = [{"entityName": "site-roof", "observations": ["leaks", "was never said"]}]
    assert memory.run("delete_observations", deletions=facts) == "verified"
    assert memory.stored("entity")[0]["observations"] == []
    assert (memory.undo(), memory.stored("entity")) == ("verified", [ROOF])

    assert memory.run("delete_entities", entityNames=["site-roof"]) == "verified"
    assert gateway.operation(memory.last).payload.before["relations"] == [AFTER]
    assert memory.stored("entity") == memory.stored("relation") == []
    assert (memory.undo(), memory.stored("entity")) == ("verified", [ROOF])


def test_a_success_that_changed_nothing_is_not_verified(memory):
    assert memory.run("create_entities", entities=[{**ROOF, "entityType": "task"}]) == "mismatch"
    facts = [{"entityName": "nobody", "contents": ["exists"]}]
    assert memory.run("add_observations", observations=facts) == "failed"
    assert memory.stored("entity") == [ROOF]


def test_a_grant_on_some_names_reaches_no_others(gateway, memory):
    agent = gateway.agent("teammate")

    assert agent.call("memory_open_nodes", names=["site-roof"]).data["entities"] == [ROOF]
    assert agent.call("memory_read_graph").code == "forbidden"
    assert agent.call("memory_search_nodes", query="a").code == "forbidden"
    assert agent.call("memory_open_nodes", names=["site-roof", "payroll"]).code == "forbidden"
    outward = {**AFTER, "to": "payroll"}
    assert agent.call("memory_create_relations", relations=[outward]).code == "forbidden"
    assert agent.call("memory_create_entities", entities=[DOOR, DOOR]).code == "invalid_arguments"
    assert (memory.stored("entity"), memory.stored("relation")) == ([ROOF], [])
