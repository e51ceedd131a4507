import json

import pytest

ORDER = {"name": "order", "in": "path", "required": True, "schema": {"type": "string"}}
FIELDS = {"cents": {"type": "integer"}, "dry": {"type": "boolean"}}
BODY = {"content": {"application/json": {"schema": {"type": "object", "properties": FIELDS}}}}
OTHERS = [
    {"name": "note", "in": "query", "schema": {"type": "string"}},
    {"name": "Counterseal-Attestation", "in": "header", "schema": {"type": "string"}},
]
ANSWERS = {"responses": {"200": {"description": "Done"}}}
OPERATIONS = {
    "get": {"operationId": "refunds", "parameters": [ORDER], **ANSWERS},
    "post": {"operationId": "refund", "parameters": [ORDER, *OTHERS], "requestBody": BODY}
    | ANSWERS,
}
DOCUMENT = {
    "openapi": "3.0.3",
    "info": {"title": "Shop", "version": "1"},
    "paths": {"/orders/{order}/refunds": OPERATIONS},
}
SMALL = 'tool == "refund" && args.body.cents < 100'


@pytest.fixture
def install_shop(gateway, tmp_path):
    """`shop` and `outlet` are the same service. A refund under 100 needs nobody."""

    def install(service, *rules, attest=True, **contract):
        (document := tmp_path / "shop.json").write_text(json.dumps(DOCUMENT))
        tools = {"refund": {"class": "write", **contract}}
        target = service.target(openapi=str(document), raw=True, attest=attest, tools=tools)
        targets = dict.fromkeys(["shop", "outlet"], target)
        grant = {"to": "group:staff", "classes": ["read", "write"], "resources": ["*"]}
        grants = [grant | {"target": name} for name in targets]
        rules = [{"name": "small", "when": SMALL, "then": "allow"}, *rules]
        gateway.install({"targets": targets, "grants": grants, "rules": rules})

    return install


@pytest.fixture
def refund(gateway):
    def ask(cents=1250, tool="shop_refund", **more):
        return gateway.agent().call(tool, **{"order": "1042", "body": {"cents": cents}, **more})

    return ask


@pytest.fixture
def approved(gateway, refund):
    def run(*arguments, **more):
        held = refund(*arguments, **more)
        gateway.approve(held.id)
        return gateway.settled(held.id)

    return run
