"""Today's code and the release's, each installed in front of a store of its own."""

import asyncio
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp

from tests.support import programs, releases
from tests.support.stack import Stack

from .load import Agent
from .rig import HERE, Rig

RELEASE = releases.RELEASES[1]
_META = "dev.counterseal/operation"


def configuration(url: str, prefixes: dict[str, str]) -> dict[str, Any]:
    """A target for each name. A rule allows every write, but for those to `held-*`."""
    item = "${{ args.item }}"
    state = {"value": "${{ result.json.value }}"}
    tools = {
        "get": {"class": "read", "resource": item},
        "put": {
            "class": "write",
            "resource": item,
            "observe": {"tool": "get", "args": {"item": item}, "state": state},
            "expect": {"value": "${{ args.value }}"},
        },
    }
    target = {"kind": "mcp", "url": f"{url}/mcp", "network": {"allow": ["127.0.0.1"]}}
    grant = {"to": "group:staff", "classes": ["read", "write"], "resources": ["*"]}
    free = 'tool == "put" && !args.item.startsWith("held-")'
    return {
        "version": 1,
        "targets": {
            name: {**target, "prefix": prefix, "tools": tools} for name, prefix in prefixes.items()
        },
        "grants": [{**grant, "target": name} for name in prefixes],
        "rules": [{"name": "free", "when": free, "then": "allow"}],
        "limits": {"calls_per_minute": 10**7, "pending": 10**4},
    }


@dataclass(frozen=True)
class Contender:
    stack: Stack
    agent: Agent
    store: Agent  # straight to the upstream
    store_url: str

    async def put(self, item: str, value: str) -> dict[str, Any]:
        """The envelope."""
        return (await self.agent.call("put", item=item, value=value))["_meta"][_META]

    async def file(self, writes: list[tuple[str, str, str]], token: str = "") -> None:
        await asyncio.to_thread(
            subprocess.run,
            [sys.executable, "-P", HERE / "filing.py"],
            input=json.dumps([token or self.stack.token, writes]).encode(),
            env=self.stack.environment,
            cwd=self.stack.folder,
            check=True,
        )


def install(
    on: Rig, http: aiohttp.ClientSession, version: str, *, production: bool, release: bool
) -> Contender:
    """With no process of the gateway started yet."""
    url, stack = on.store(), on.stack(production=production)
    code = releases.check_out(RELEASE, on.folder()) if release else programs.ROOT
    stack.environment["PYTHONPATH"] = str(code)
    _require_code_from(code, stack)
    stack.install(configuration(url, {"store": ""}))
    agent = Agent(http, stack.url, stack.token, version)
    return Contender(stack, agent, Agent(http, url, "none", version), url)


def _require_code_from(code: Path, stack: Stack) -> None:
    """The environment also holds this checkout, as an editable install."""
    where = "import approvals, audit, gateway as g; print(*approvals.__path__, *audit.__path__, "
    printed = subprocess.check_output(  # noqa: S603
        [sys.executable, "-c", where + "*g.__path__, sep='\\n')"],
        env=stack.environment,
        cwd=stack.folder,
        text=True,
    )
    assert {Path(line).parent for line in printed.splitlines()} == {code}, printed
