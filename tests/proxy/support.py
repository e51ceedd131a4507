import asyncio
import json
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

from .showcase_server import RESULTS

SHOWCASE = [sys.executable, "-S", str(Path(__file__).with_name("showcase_server.py"))]
EVERYTHING = ["resources", "prompts", "completion"]
STATELESS = "2026-07-28"
TASKS = {"extensions": {"io.modelcontextprotocol/tasks": {}}}


class Showcase:
    """The sample server as a target, with lists that a test can change."""

    def __init__(self, file, **lists):
        self.file = file
        self.offer(**lists)

    def offer(self, **lists):
        self.file.write_text(json.dumps(lists))

    def target(self, tools=RESULTS, **settings):
        contracts = {name: {"class": "read"} for name in tools}
        return {
            "kind": "mcp",
            "command": [*SHOWCASE, str(self.file)],
            "tools": contracts,
            **settings,
        }

    def received(self, method):
        messages = map(json.loads, Path(f"{self.file}.log").read_text().splitlines())
        return [message["params"] for message in messages if message["method"] == method]


def grant(target, *resources, **more):
    resources = list(resources or ["*"])
    return {
        "to": "group:staff",
        "target": target,
        "classes": ["read"],
        "resources": resources,
    } | more


def stateless(agent, method, params=None, capabilities=None):
    """One request in the newest revision. Gives the whole JSON-RPC reply."""
    params = params or {}
    meta = {
        "io.modelcontextprotocol/protocolVersion": STATELESS,
        "io.modelcontextprotocol/clientCapabilities": capabilities or {},
    }
    headers = {"MCP-Protocol-Version": STATELESS, "Mcp-Method": method}
    for key in params.keys() & {"name", "uri", "taskId"}:
        headers["Mcp-Name"] = params[key]
    return agent.post(method, {**params, "_meta": meta}, headers=headers).json()


@contextmanager
def serving(*sites):
    """Runs aiohttp sites beside a synchronous test."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        for site in sites:
            asyncio.run_coroutine_threadsafe(site.start(), loop).result()
        yield
    finally:
        for site in sites:
            asyncio.run_coroutine_threadsafe(site.stop(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
