"""Importer 1 gives, and its tools send, what the first release did."""

import json
from pathlib import Path

import pytest

from gateway.config.targets import Target
from gateway.connectors.base import HTTP_BINDING
from gateway.connectors.http import requests
from gateway.connectors.http.connector import IMPORTERS
from gateway.connectors.http.paths import BadRequest
from tests.http_targets.documents import document

LIBRARY = Path(__file__).with_name("library.yaml")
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
