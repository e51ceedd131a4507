import json

import pytest

from gateway.connectors.http.replies import as_tool_result
from gateway.connectors.masking import Masker
from gateway.outbound.client import Response


def result(body, status=200):
    response = Response(status, {"content-type": "application/json"}, body, "")
    return as_tool_result(response, Masker(["key+canary"]))


@pytest.mark.parametrize("status", [200, 403])
@pytest.mark.parametrize("body", [rb'{"seen": "key\u002Bcanary"}', rb'["\u006bey+canary"]'])
def test_a_credential_is_masked_however_the_json_escapes_it(body, status):
    shown = result(body, status)
    assert "canary" not in json.dumps(shown)
    assert "[masked]" in shown["content"][0]["text"]
    assert shown["_meta"]["dev.counterseal/masked"] is True


def test_a_reply_without_a_credential_keeps_its_spelling():
    body = rb'{"sum": "1\u002B1",  "price": 1.50}'
    assert result(body)["content"][0]["text"] == body.decode()
