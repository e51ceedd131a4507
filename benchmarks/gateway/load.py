"""The client: light, so that it measures the server and not itself. Every reply is checked."""

import asyncio
import itertools
import statistics
import time
from collections.abc import Awaitable, Callable
from typing import Any

import aiohttp
import orjson

MODERN = "2026-07-28"
_META = {
    "io.modelcontextprotocol/protocolVersion": MODERN,
    "io.modelcontextprotocol/clientCapabilities": {},
}
_numbers = itertools.count()
Action = Callable[[], Awaitable[object]]


class Agent:
    def __init__(self, http: aiohttp.ClientSession, url: str, token: str, version: str) -> None:
        self.http, self.url, self.version = http, f"{url}/mcp", version
        self.headers = {
            "Authorization": f"Bearer {token}",
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
            "MCP-Protocol-Version": version,
            "Mcp-Method": "tools/call",
        }

    async def call(self, tool: str, **arguments: Any) -> dict[str, Any]:
        params = {"name": tool, "arguments": arguments}
        if self.version == MODERN:
            params["_meta"] = _META
        body = orjson.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        headers = {**self.headers, "Mcp-Name": tool}
        async with self.http.post(self.url, data=body, headers=headers) as response:
            message = orjson.loads(await response.read())
        assert "result" in message, message
        return message["result"]

    async def answer(self, tool: str, **arguments: Any) -> Any:
        return orjson.loads((await self.call(tool, **arguments))["content"][0]["text"])

    async def read(self) -> None:
        sent = {"item": "item-1", "n": next(_numbers)}
        assert (echoed := await self.answer("echo", **sent)) == sent, echoed

    async def hold(self) -> dict[str, Any]:
        number = next(_numbers)
        envelope = await self.answer("store", item=f"item-{number % 50}", n=number)
        assert envelope["status"] == "pending", envelope
        return envelope


async def latencies(actions: dict[str, Action], rounds: int, each: int) -> dict[str, list[float]]:
    """Milliseconds, one call at a time. Rounds take turns, so that noise meets all alike."""
    found: dict[str, list[float]] = {name: [] for name in actions}
    for warm in [False] + [True] * rounds:
        for name, action in actions.items():
            for _ in range(each):
                began = time.perf_counter()
                await action()
                if warm:
                    found[name].append((time.perf_counter() - began) * 1000)
    return found


async def rates(actions: dict[str, Action], rounds: int, concurrency: int) -> dict[str, float]:
    """Calls a second: the median of rounds of 50 calls from each of `concurrency` callers."""

    async def caller(action: Action) -> None:
        for _ in range(50):
            await action()

    found: dict[str, list[float]] = {name: [] for name in actions}
    for _ in range(rounds):
        for name, action in actions.items():
            began = time.perf_counter()
            await asyncio.gather(*(caller(action) for _ in range(concurrency)))
            found[name].append(50 * concurrency / (time.perf_counter() - began))
    return {name: statistics.median(values) for name, values in found.items()}


def percentile(values: list[float], which: int) -> float:
    return statistics.quantiles(values, n=100)[which - 1]
