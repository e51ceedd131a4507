"""Fixed things to hash. Run as a file, it prints their hashes as JSON.

It runs on a release's source too, so it uses only names that every release has.
"""

import asyncio
import dataclasses
import json
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import django

DOCUMENT = str(Path(__file__).with_name("library.yaml"))
# No address here is ever contacted.
MCP = {"kind": "mcp", "url": "https://bank.example/mcp"}
HTTP = {"kind": "http", "url": "https://library.example", "openapi": DOCUMENT}
COMMAND = {"kind": "mcp", "command": ["server", "--root", "/srv/files"]}
SECRET = {"secret": "key"}

DEFINITION = {
    "name": "pay",
    "title": "Überweisung 💶",
    "description": "Send a payment.\nIt cannot be recalled.",
    "inputSchema": {
        "type": "object",
        "properties": {"cents": {"type": "integer", "maximum": 2**63 - 1, "multipleOf": 1.0}},
    },
    "annotations": {"readOnlyHint": False},
    "_meta": {"origin": None},
}
CONTRACT = {
    "class": "operate",
    "resource": ["${{ args.account }}"],
    "summary": "Pay ${{ args.to }}",
    "consequence": "The money leaves the account.",
    "reversibility": "partial",
    "amount": {"minor": "${{ args.cents }}", "currency": "EUR"},
    "defaults": {"cents": 100},
    "inject": {"reference": "${{ operation.id }}"},
    "idempotency": {"argument": "key"},
    "observe": {
        "tool": "find",
        "state": {"n": "${{ result.json.n }}"},
        "absent": "result.is_error",
    },
    "confirm": {"tool": "get", "args": {"id": "${{ reply.json.id }}"}, "state": {"n": 1}},
    "expect": {"n": 1},
    "failed_when": "reply.is_error",
    "undo": {"tool": "refund", "args": {"id": "${{ reply.json.id }}"}},
    "repeat_window": "90s",
    "editable": ["cents"],
    "sensitive": ["to"],
    "expose": True,
}

HEADER = {"name": "X-Key", "value": SECRET}
CLIENT = {"token_url": "https://id.example/token", "client_id": "us", "client_secret": SECRET}
CLIENT_OPTIONS = {"scopes": ["a", "b"], "audience": "bank", "resource": "urn:bank", "send": "body"}
GOOGLE = {"key": SECRET, "scopes": ["ads"]}
GOOGLE_OPTIONS = {"subject": "ada@example.com", "token_url": "https://id.example/token"}
AUTH = {
    "bearer": {"bearer": SECRET},
    "bearer, others null": {"bearer": SECRET, "basic": None},
    "header": {"header": HEADER},
    "header, default written": {"header": HEADER | {"prefix": ""}},
    "header, every key": {"header": HEADER | {"prefix": "Key "}},
    "basic": {"basic": {"username": "us", "password": SECRET}},
    "client": {"client_credentials": CLIENT},
    "client, every key": {"client_credentials": CLIENT | CLIENT_OPTIONS},
    "google": {"google_service_account": GOOGLE},
    "google, every key": {"google_service_account": GOOGLE | GOOGLE_OPTIONS},
}
TARGETS = {
    "command": COMMAND,
    "command, env": COMMAND | {"env": {"MODE": "live", "KEY": SECRET}},
    "url": MCP,
    "url, auth null": MCP | {"auth": None},
    **{name: MCP | {"auth": auth} for name, auth in AUTH.items()},
    "bearer, read_auth": MCP | {"auth": AUTH["bearer"], "read_auth": AUTH["basic"]},
    "headers": HTTP | {"headers": {"X-Version": 2, "X-Key": SECRET}},
}
LISTING = {
    "tools": [DEFINITION, {"name": "find", "inputSchema": {"type": "object"}}],
    "instructions": "Amounts are in cents (¢).",
    "prompts": [{"name": "audit", "arguments": [{"name": "year", "required": True}]}],
    "resources": [{"uri": "bank://terms", "name": "terms"}],
    "resource_templates": [{"uriTemplate": "bank://accounts/{id}", "name": "account"}],
}
APIS = {
    "document": HTTP,
    "document, raw": HTTP | {"raw": True},
    "document, every setting": {
        **HTTP,
        "url": "https://library.example/v3",
        "operations": ["*Book"],
        "path_slashes": ["path"],
        "volatile": ["views"],
    },
    "raw alone": {"kind": "http", "url": "https://library.example/v2", "raw": True},
    "google-ads": {"kind": "http", "url": "https://ads.example", "pack": "google-ads"},
}
ARGUMENTS = {
    "to": "Zoë 💶\n\u2028",
    "cents": 2**53 - 1,
    "rate": [0.1, 1.0, 1e21, -0.0],
    "memo": {"b": None, "a": True, "é": {}, "\U0001f600": 1, "\uff5e": 2},
}


def tool(settings, definition=DEFINITION, model=None):
    from gateway.catalog.tools import Tool
    from gateway.config.targets import Target

    return Tool("bank", (model or Target).model_validate(settings), definition)


def contract_hash(settings, model=None):
    return tool(settings | {"tools": {"pay": CONTRACT}}, model=model).contract_hash


def hash_of_contracts(tools):
    from gateway.catalog import pins

    return pins.hash_of({each.name: each.contract_hash for each in tools})


def pack_hash(name):
    from gateway import packs

    describes_an_api = {"OPENAPI", "OPENAPI_AT"} & vars(packs.module(name)).keys()
    settings = (HTTP if describes_an_api else COMMAND) | {"pack": name}
    return hash_of_contracts(tool(settings, {"name": each}) for each in packs.contracts(name))


def imported(settings):
    from gateway.config.targets import Target
    from gateway.connectors.base import Endpoint
    from gateway.connectors.http import HttpConnector

    endpoint = Endpoint("default", "library", Target.model_validate(settings), 2**24, {})
    if hasattr(endpoint, "importer"):
        # As for a target that the first release pinned.
        endpoint = dataclasses.replace(endpoint, importer=1)
    listing = asyncio.run(HttpConnector(endpoint).listing())
    return getattr(listing, "earlier", None) or listing


def digest(arguments, preview, before):
    from approvals import digest

    request = {"salt": "5a" * 16, "arguments": json.dumps(arguments)}
    operation = SimpleNamespace(
        id="op_golden",
        revision=2,
        workspace="default",
        operator_id="usr_golden",
        agent="assistant",
        target="bank",
        tool="pay",
        klass="operate",
        definition_hash="d" * 64,
        contract_hash="c" * 64,
        preview=preview,
        payload=SimpleNamespace(request=request, before=before),
    )
    return digest.compute(operation)


def cases():
    """By name, the function that computes each hash."""
    from gateway import packs
    from gateway.catalog.pins import listing_hash
    from gateway.connectors.base import Listing

    def pin(settings):
        return listing_hash(imported(settings))

    state = {"balance": 12.5, "id": 2**63, "owner": "Zoë"}
    return {
        "digest: state read": partial(digest, ARGUMENTS, "read", state),
        "digest: state not shown": partial(digest, ARGUMENTS, "none", state),
        "digest: no arguments": partial(digest, {}, "none", None),
        "definition": lambda: tool(MCP).definition_hash,
        "contract: none written": lambda: tool(MCP).contract_hash,
        "contract: derived": lambda: hash_of_contracts(tool(HTTP, d) for d in imported(HTTP).tools),
        **{f"contract: {name}": partial(contract_hash, each) for name, each in TARGETS.items()},
        **{f"pack: {name}": partial(pack_hash, name) for name in packs.names()},
        "pin: every part": lambda: listing_hash(Listing(**LISTING)),
        "pin: tools alone": lambda: listing_hash(Listing(LISTING["tools"])),
        **{f"pin: {name}": partial(pin, settings) for name, settings in APIS.items()},
    }


if __name__ == "__main__":
    django.setup()
    print(json.dumps({name: compute() for name, compute in cases().items()}, indent=1))
