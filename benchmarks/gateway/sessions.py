"""What a read of a stateful target costs, by which process holds its session."""

from collections.abc import AsyncIterator
from functools import partial
from statistics import median

import aiohttp

from tests.stateful.tabs import Tabs
from tests.support.stack import Stack
from tests.support.waiting import free_port

from . import load
from .figures import Figure, ratio
from .load import Agent
from .rig import Rig


async def sessions(on: Rig, http: aiohttp.ClientSession, version: str) -> AsyncIterator[Figure]:
    with Stack(on.folder()) as stack:
        document = Tabs(stack.folder).configuration()
        document["targets"]["plain"] = document["targets"]["web"] | {"stateful": False}
        document["grants"].append(document["grants"][0] | {"target": "plain"})
        stack.install(document | {"limits": {"calls_per_minute": 100_000}})
        holder, other = (
            Agent(http, stack.web(port=free_port()).url, stack.token, version) for _ in range(2)
        )

        async def look(agent: Agent, target: str) -> None:
            assert (await agent.answer(f"{target}_look"))["page"] == "about:blank"

        actions: dict[str, load.Action] = {
            "plain": partial(look, holder, "plain"),
            "this process": partial(look, holder, "web"),
            "another process": partial(look, other, "web"),
        }
        times = await load.latencies(actions, rounds=20, each=15)
        for where, most in (("this process", 2), ("another process", 3)):
            name = f"Read in a session that {where} holds, against none"
            yield ratio(name, median(times[where]), median(times["plain"]), "ms", most)
