"""Importing a document without a gateway."""

import json

from gateway.config.targets import Target
from gateway.connectors.base import DERIVED_CONTRACT, HTTP_BINDING
from gateway.connectors.http import requests
from gateway.connectors.http.definitions import definitions


def imported(document, **settings):
    data = document if isinstance(document, bytes) else json.dumps(document).encode()
    target = Target(**{"kind": "http", "url": "https://api.example", "openapi": "api"} | settings)
    return {tool["name"]: tool for tool in definitions(data, target)}


def document(paths, version="3.1.0", **more):
    return {"swagger" if version == "2.0" else "openapi": version, "paths": paths, **more}


def with_body(schema, kind="application/json"):
    return {"operationId": "op", "requestBody": {"content": {kind: {"schema": schema}}}}


def binding(tool):
    return tool["_meta"][HTTP_BINDING]


def contract(tool):
    return tool["_meta"][DERIVED_CONTRACT]


def request(tool, **arguments):
    return requests.build(binding(tool), arguments)
