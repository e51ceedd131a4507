"""What schemathesis found: the document promised more than the API takes."""

import jsonschema_rs
import pytest

from tests.support.bank import SECRETS


@pytest.mark.parametrize(
    ("body", "valid"),
    [
        ({"decision": "approve", "digest": "0"}, True),
        ({"decision": "approve", "digest": ""}, False),
        ({"decision": "approve", "digest": "0", "": 1}, False),
        ({"decision": "maybe", "digest": "0"}, False),
    ],
)
def test_the_document_and_the_api_agree_on_a_decision(gateway, bank, body, valid):
    client = gateway.client("approver")
    document = client.get("/api/v1/schema/?format=json").json()
    schema = {"$ref": "#/components/schemas/DecisionRequest", "components": document["components"]}
    gateway.install(bank.configuration(), SECRETS)
    held = gateway.agent().call("bank_set_limit", account="acme-1", limit=5)

    response = client.post(f"/api/v1/operations/{held.id}/decisions/", body, "application/json")

    assert jsonschema_rs.is_valid(schema, body) is valid
    assert response.status_code == (409 if valid else 400)
