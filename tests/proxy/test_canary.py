"""Targets repeat their credentials in every way they can. None may come out anywhere."""

import base64
import json
import threading
from contextlib import contextmanager

import redis
from aiohttp import web

from tests.connectors.support import LOOPBACK, Scripted, Site, text, unruly
from tests.support.stack import Stack
from tests.support.waiting import wait_for

from .support import serving

SECRETS = {"client": "canary-client-51f0c2", "child": "canary-child-9ab377"}
TOKEN = "canary-token-e4d81b"
HOW = {"type": "object", "properties": {"how": {"type": "string"}}}
WAYS = ("result", "is_error", "rpc_error", "http_400", "http_500", "redirect")
ENDS = ("verified", "unverified", "mismatch", "failed", "unknown")


async def issue(request):
    return web.json_response({"access_token": TOKEN, "expires_in": 3600})


def leaked(request):
    pair = base64.b64encode(f"gateway:{SECRETS['client']}".encode()).decode()
    return f"LEAK {request.headers['Authorization']} {SECRETS['client']} Basic {pair}"


def leak(request, how, identifier=None):
    words = leaked(request)
    if how == "rpc_error":
        error = {"code": -32603, "message": words, "data": {words: words}}
        return web.json_response({"jsonrpc": "2.0", "id": identifier, "error": error})
    if how == "redirect":
        return web.Response(status=307, headers={"Location": f"http://127.0.0.1:1/?{TOKEN}"})
    if how.startswith("http_"):
        error = {"error": {"message": words}}
        return web.json_response(error, status=int(how[5:]), reason=words)
    return text(words) | {"structuredContent": {"said": words}, "isError": how == "is_error"}


def leaky_mcp_server():
    async def list_tools(request, message):
        tool = {"description": leaked(request), "inputSchema": HOW}
        return {"tools": [{"name": name, **tool} for name in ("look", "change")]}

    async def call_tool(request, message):
        return leak(request, message["params"]["arguments"]["how"], message["id"])

    server = Scripted()
    server.on = {"tools/list": list_tools, "tools/call": call_tool}
    return server


async def leaky_api(request):
    headers = {"Location": f"/made/{TOKEN}", "ETag": f'"{TOKEN}"'}
    return web.json_response({"said": leaked(request)}, status=201, headers=headers)


def configuration(mcp, api, issuer):
    grant = {"token_url": issuer.url, "client_id": "gateway", "client_secret": {"secret": "client"}}
    remote = {"auth": {"client_credentials": grant}, "network": LOOPBACK}
    observe = {"tool": "look", "args": {"how": "result"}, "state": {"said": "${{ result.text }}"}}
    change = {"class": "write", "observe": observe, "expect": {"said": "nothing"}}
    targets = {
        "mcp": {"kind": "mcp", "url": mcp.url, **remote}
        | {"tools": {"look": {"class": "read"}, "change": change}},
        "api": {"kind": "http", "url": api.url, "raw": True, **remote},
        "child": {"kind": "mcp", "command": unruly(), "env": {"TOKEN": {"secret": "child"}}}
        | {"tools": {"about": {"class": "read"}, "die": {"class": "write"}}},
    }
    everything = {"to": "group:staff", "classes": ["read", "write", "destructive"]}
    grants = [{**everything, "target": name, "resources": ["*"]} for name in targets]
    return {"version": 1, "targets": targets, "grants": grants}


@contextmanager
def overheard(url):
    """Every command that Redis receives, and so every broker message."""
    commands = []
    with redis.Redis.from_url(url, socket_timeout=None) as client, client.monitor() as monitor:

        def listen():
            while not commands or "the end" not in commands[-1]:
                commands.append(monitor.next_command()["command"])

        listener = threading.Thread(target=listen)
        listener.start()
        try:
            yield commands
        finally:
            client.echo("the end")
            listener.join()


def spellings(secret):
    """In clear, and in base64 at any offset, which is how Celery writes a message."""
    encoded = (base64.b64encode(bytes(offset) + secret.encode()).decode() for offset in range(3))
    return [secret, *(each[4:-4] for each in encoded)]


def exercise(stack):
    agent, person = stack.agent(), stack.person()
    calls = [(tool, {"how": how}) for tool in ("mcp_look", "mcp_change") for how in WAYS]
    calls += [("api_request", {"method": "POST", "path": "/things"})]
    calls += [("child_about", {}), ("child_die", {})]
    replies, pages = [], []
    for tool, arguments in calls:
        replies.append(result := agent.result(tool, arguments))
        envelope = result.get("_meta", {}).get("dev.counterseal/operation", {})
        assert envelope.get("status") != "denied", envelope
        if operation_id := envelope.get("operation_id"):
            paths = [f"/operations/{operation_id}/", f"/api/v1/operations/{operation_id}/"]
            pages += [person.get(path).raise_for_status().text for path in paths]
            person.approve(operation_id)
            replies.append(agent.wait(operation_id, *ENDS))
            pages += [person.get(path).raise_for_status().text for path in paths]
    listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    replies.append(agent.http.post(f"{stack.url}/mcp", json=listing).json())
    for path in ("/", "/audit/", "/targets/", "/targets/mcp/", "/targets/child/"):
        pages.append(person.get(path).raise_for_status().text)
    return json.dumps(replies), "\n".join(pages)


def test_an_echoed_credential_is_in_no_reply_page_log_message_event_or_column(
    tmp_path, redis_server
):
    mcp, api, issuer = leaky_mcp_server(), Site(leaky_api), Site(issue)
    with (
        serving(mcp, api, issuer),
        overheard(redis_server.url) as commands,
        Stack(tmp_path, redis_url=redis_server.url) as stack,
    ):
        stack.install(configuration(mcp, api, issuer), SECRETS).serve()
        replies, pages = exercise(stack)
        wait_for(lambda: "token was [masked]" in stack.logs(), what="the child's last words")
        printed = stack.batch(["audit", "export"], ["config", "export"], ["tools", "list", "mcp"])
        # The database's own files hold every column, and what was overwritten too.
        files = [path.read_bytes() for path in (tmp_path / "data").rglob("*") if path.is_file()]

    assert mcp.calls[0].headers["Authorization"] == f"Bearer {TOKEN}"
    # Each place, with a sign that the leaks did come its way.
    places = {
        "replies": (replies, "LEAK Bearer [masked] [masked] Basic [masked]"),
        "pages": (pages, "LEAK Bearer [masked]"),
        "logs": (stack.logs(), "token was [masked]"),
        "broker": ("\n".join(commands), "counterseal.work"),
        "audit and commands": ("\n".join(printed), '"tool":"change"'),
        "database": (b"".join(files).decode("latin-1"), "LEAK Bearer [masked]"),
    }
    for place, (content, sign) in places.items():
        assert sign in content, place
        for secret in (*SECRETS.values(), TOKEN):
            assert not [form for form in spellings(secret) if form in content], place
