"""Endpoints, calls and small loopback servers for the connector tests."""

import asyncio
import json
import sys
import time
from pathlib import Path

from aiohttp import web

from gateway.config.targets import Target
from gateway.connectors import pool
from gateway.connectors.base import Endpoint, ToolCall
from gateway.vault.models import Secret

HERE = Path(__file__).parent
LOOPBACK = {"allow": ["127.0.0.1/32"]}
MIB = 1024 * 1024


def endpoint(name="target", *, secrets=None, result_bytes=MIB, workspace="default", **settings):
    sealed = {key: Secret(workspace=workspace, name=key) for key in secrets or {}}
    for key, secret in sealed.items():
        secret.seal(secrets[key])
    if "url" in settings:
        settings.setdefault("network", LOOPBACK)
    return Endpoint(workspace, name, Target(kind="mcp", **settings), result_bytes, sealed)


def connect(**settings):
    return pool.connector(endpoint(**settings))


def unruly(*flags):
    return [sys.executable, "-S", str(HERE / "unruly_server.py"), *map(str, flags)]


def read(tool, on_progress=None, **arguments):
    return ToolCall({"name": tool}, arguments, read_only=True, on_progress=on_progress)


def write(tool, **arguments):
    return ToolCall({"name": tool}, arguments, read_only=False)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


async def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        await asyncio.sleep(0.02)


class Site:
    """An HTTP server on the test's own loop, which records what reaches it."""

    def __init__(self, handler):
        self.handler = handler
        self.requests = []
        self.port = 0

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    async def start(self, tls=None):
        server = web.Server(self._handle, handler_cancellation=True, access_log=None)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, ssl_context=tls).start()
        self.port = self._runner.addresses[0][1]
        return self

    async def stop(self):
        if self._runner.server:
            await self._runner.cleanup()

    async def _handle(self, request):
        await request.read()
        self.requests.append(request)
        return await self.handler(request)


class Scripted(Site):
    """A handshake-era MCP server. `on[method]` is `async (request, message) -> result or reply`."""

    def __init__(self, *, sessions=False):
        super().__init__(self._answer)
        self.on = {}
        self.calls = []
        self.sessions = set() if sessions else None

    async def _answer(self, request):
        if request.method != "POST":
            handler = self.on.get(request.method)
            return await handler(request, None) if handler else web.Response(status=405)
        message = json.loads(await request.read())
        method = message.get("method")
        if method == "initialize":
            return self._initialize(message)
        known = self.sessions is None or request.headers.get("Mcp-Session-Id") in self.sessions
        if method == "server/discover" or not known:
            return web.Response(status=400 if known else 404)
        if method is None or "id" not in message:
            return web.Response(status=202)
        if method == "tools/call":
            self.calls.append(request)
        default = {"tools": []} if method == "tools/list" else text("done")
        answer = await self.on[method](request, message) if method in self.on else default
        return reply(message, answer) if isinstance(answer, dict) else answer

    def _initialize(self, message):
        response = reply(message, {"protocolVersion": "2025-03-26", "capabilities": {"tools": {}}})
        if self.sessions is not None:
            response.headers["Mcp-Session-Id"] = session = f"session-{len(self.requests)}"
            self.sessions.add(session)
        return response


def text(words):
    return {"content": [{"type": "text", "text": words}]}


def reply(message, result):
    return web.json_response({"jsonrpc": "2.0", "id": message["id"], "result": result})


async def event_stream(request):
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    return response


def event(message):
    return f"data: {json.dumps({'jsonrpc': '2.0', **message})}\n\n".encode()
