"""Importer 1 gives, and its tools send, what the first release did."""

import copy
import json

import pytest

from gateway.catalog import pins
from gateway.config.targets import Target
from gateway.connectors.base import HTTP_BINDING
from gateway.connectors.http import connector, requests
from gateway.connectors.http.connector import IMPORTERS
from gateway.connectors.http.paths import BadRequest
from gateway.connectors.http.schemas import Schemas
from gateway.operations.upstream import pinning
from tests.http_targets import steps
from tests.http_targets.described import Described
from tests.http_targets.documents import document
from tests.http_targets.test_awkward_documents import COLLIDING, LONG

SETTINGS = {"kind": "http", "url": "https://api.example", "openapi": "api"}
DEEP = {"style": "deepObject", "explode": True}
NESTED = {"type": "object", "properties": {"tags": {"type": "array"}, "size": {"type": "object"}}}
AWKWARD = document(
    {
        "/a/{id}": {
            "post": {
                "operationId": "op",
                "parameters": [
                    {"name": "include[]", "in": "query", "schema": {"type": "array"}},
                    {"name": "filter", "in": "query", "schema": NESTED, **DEEP},
                    {"name": "From", "in": "header", "required": True},
                ],
                "requestBody": {
                    "content": {requests.FORM: {"schema": NESTED, "encoding": {"tags": DEEP}}}
                },
            }
        }
    }
)


def test_a_tool_of_the_first_importer_is_sent_as_it_was():
    (tool,) = IMPORTERS[1](json.dumps(AWKWARD).encode(), Target(**SETTINGS))
    binding, tags = tool["_meta"][HTTP_BINDING], {"tags": ["x", "y"]}

    sent = requests.build(binding, {"id": 1, "include[]": ["a"], "filter": tags, "body": tags})

    assert sent.target == "/a/1?filter%5Btags%5D=x&filter%5Btags%5D=y&include%5B%5D=a"
    assert sent.body == b"tags=x&tags=y"
    with pytest.raises(BadRequest, match="size must be text"):
        requests.build(binding, {"id": 1, "body": {"size": {"width": 1}}})


@pytest.fixture
def api(gateway, monkeypatch):
    """Pinned by the first release, and now read by a process whose sets have another order."""
    with Described() as running:
        running.document = copy.deepcopy(COLLIDING)
        target = running.target(openapi=f"{running.url}/openapi")
        with monkeypatch.context() as released:
            released.delitem(connector.IMPORTERS, 2)
            released.setattr(Schemas, "_in_order", lambda _, names: sorted(names))
            steps.install(gateway, "api", target)
        monkeypatch.setattr(Schemas, "_in_order", lambda _, names: sorted(names, reverse=True))
        # Another timeout gives new connectors, as a restart would.
        gateway.apply({"targets": {"api": target | {"timeout": "29s"}}})
        yield running


def test_a_pin_whose_names_depended_on_the_process_is_not_suspended(api):
    state = pinning.refresh("default", "api")
    data = json.dumps(COLLIDING).encode()

    assert pins.load(state.pinned).tools != IMPORTERS[1](data, Target(**SETTINGS))
    assert (state.error, state.suspended_at, state.has_newer_definitions) == ("", None, True)


def test_such_a_pin_is_suspended_if_two_of_those_schemas_change_places(api):
    schemas, (one, other) = api.document["components"]["schemas"], LONG[:2]
    schemas[one], schemas[other] = schemas[other], schemas[one]

    assert pinning.refresh("default", "api").suspended_at


def test_a_document_that_only_the_second_importer_reads_can_be_reviewed(api):
    api.document["paths"]["/b"] = api.document["paths"]["/a"]

    state = pinning.refresh("default", "api")

    assert state.suspended_at and not state.error
    assert [tool["name"] for tool in pins.load(state.seen).tools] == ["post_a", "post_b"]
