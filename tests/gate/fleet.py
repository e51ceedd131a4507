"""A REST API whose servers are slow to go, and whose updates have a dry run."""

import pytest

from tests.http_targets.loopback import Loopback
from tests.http_targets.steps import install

SERVER = {"size": {"type": "integer"}, "dry": {"type": "boolean"}, "key": {"type": "string"}}
BODY = {"content": {"application/json": {"schema": {"type": "object", "properties": SERVER}}}}
OK = {"responses": {"200": {"description": "Done"}}}
DOCUMENT = {
    "openapi": "3.0.3",
    "info": {"title": "Fleet", "version": "1"},
    "paths": {
        "/servers/{id}": {
            "parameters": [
                {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}
            ],
            "get": {"operationId": "show", **OK},
            "patch": {"operationId": "resize", "requestBody": BODY, **OK},
            "delete": {"operationId": "remove", **OK},
        }
    },
}


class Fleet(Loopback):
    def __init__(self):
        super().__init__()
        self.servers = {"a": {"size": 1}, "b": {"size": 1}}
        self.delete_answers = 202
        self.heeds_dry_runs = True
        self.status_of_reads = self.status_of_dry_runs = 200

    def answer(self, seen):
        if seen.path == "/openapi.json":
            return 200, DOCUMENT
        server = self.servers.get(seen.path.rpartition("/")[2])
        if server is None:
            return 404, {}
        if seen.method == "GET":
            return self.status_of_reads, server
        if seen.method == "DELETE":
            return self.delete_answers, None  # The test takes it away, when it likes.
        if seen.json["size"] > 64:
            return 422, {"error": "The largest size is 64"}
        if seen.json.get("dry") and self.heeds_dry_runs:
            return self.status_of_dry_runs, {}
        server["size"] = seen.json["size"]
        return 200, server


@pytest.fixture
def fleet():
    with Fleet() as running:
        yield running


@pytest.fixture
def connect(gateway, fleet):
    def agent(*rules, **contracts):
        target = fleet.target(openapi=f"{fleet.url}/openapi.json", tools=contracts)
        named = [{"name": f"rule-{n}", "when": "true", **rule} for n, rule in enumerate(rules)]
        return install(gateway, "fleet", target, rules=named)

    return agent
