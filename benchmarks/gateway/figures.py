"""Each figure, beside its target."""

import asyncio
import subprocess
import sys
from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from statistics import median

import aiohttp
import orjson
import psycopg

from tests.support.processes import Process
from tests.support.stack import Stack
from tests.support.waiting import is_listening

from . import load, rig
from .load import Agent, percentile
from .rig import DATABASES, Rig


@dataclass(frozen=True)
class Figure:
    name: str
    measured: str
    value: float
    target: float
    unit: str = "x"
    at_least: bool = False

    @property
    def met(self) -> bool:
        return self.value >= self.target if self.at_least else self.value <= self.target


def ratio(name: str, ours: float, other: float, unit: str, target: float, **more: bool) -> Figure:
    return Figure(name, f"{ours:,.2f} against {other:,.2f} {unit}", ours / other, target, **more)


async def reads(on: Rig, http: aiohttp.ClientSession, version: str) -> AsyncIterator[Figure]:
    upstream = on.upstream()
    peer_url, peer = on.peer(upstream)
    stacks = {name: on.gateway(upstream, production=kind) for name, kind in DATABASES.items()}
    webs = {name: stack.web() for name, stack in stacks.items()}
    actions = {
        "direct": Agent(http, upstream, "none", version).read,
        "FastMCP": Agent(http, peer_url, rig.PEER_TOKEN, version).read,
        **{name: Agent(http, s.url, s.token, version).read for name, s in stacks.items()},
    }
    # A turn's first call meets cold caches, whoever serves it: at 100 a turn, p99 is that call.
    times = await load.latencies(actions, rounds=16, each=300)
    rates = await load.rates(actions, rounds=5, concurrency=16)
    middle = {name: median(values) for name, values in times.items()}
    print(f"Direct: {middle['direct']:.2f} ms, {rates['direct']:,.0f} a second")
    print(f"FastMCP's p99: {percentile(times['FastMCP'], 99):.2f} ms")
    for name, target in zip(stacks, (1.0, 1.15), strict=True):
        yield ratio(f"Read, median, {name}", middle[name], middle["FastMCP"], "ms", target)
        yield ratio(
            f"Reads a second at 16, {name}",
            rates[name],
            rates["FastMCP"],
            "a second",
            1.5,
            at_least=True,
        )
        yield ratio(
            f"p99 against our median, {name}", percentile(times[name], 99), middle[name], "ms", 2.5
        )
        _require_an_event_each(stacks[name], 17 * 300 + 5 * 16 * 50)

    for name, stack in stacks.items():
        held = await Agent(http, stack.url, stack.token, version).hold()
        person = stack.person()
        assert person.get("/").status_code == 200
        person.approve_on_the_page(held["operation_id"])
        assert person.get("/api/v1/operations/").status_code == 200
        yield ratio(f"Memory, everything loaded, {name}", _mb(webs[name]), _mb(peer), "MB", 2)
    starts = [
        [
            rig.seconds_to_start(process, partial(is_listening, int(url.rpartition(":")[2])))
            for process, url in ((webs["SQLite"], stacks["SQLite"].url), (peer, peer_url))
        ]
        for _ in range(3)
    ]
    yield ratio("Web process, time to start", *map(median, zip(*starts, strict=True)), "s", 2)


def _mb(process: Process) -> float:
    return rig.status(process, "VmRSS") / 1024


def _require_an_event_each(stack: Stack, calls: int) -> None:
    recorded = stack.cli("audit", "export").stdout.count('"tool":"echo"')
    assert recorded == calls, f"{calls} reads, but {recorded} audit events"


async def approvals(on: Rig, http: aiohttp.ClientSession, version: str) -> AsyncIterator[Figure]:
    """From the approval's audit event, before its commit, to the worker's first request."""
    upstream = on.upstream()
    direct = Agent(http, upstream, "none", version)
    for name, production, target in (("embedded", False, 150), ("Redis", True, 50)):
        stack = on.gateway(upstream, production=production)
        serving = stack.serve()
        agent, person, started = Agent(http, stack.url, stack.token, version), stack.person(), {}
        for _ in range(63):
            operation = (await agent.hold())["operation_id"]
            person.approve(operation)
            done = await agent.answer("get_operation", operation_id=operation, wait_seconds=25)
            assert done["executed"] == "yes", done
            started[operation] = await direct.answer("listed_at", item="", n=0)
        serving.stop()
        delays = [
            (started[event["operation"]] - datetime.fromisoformat(event["time"]).timestamp()) * 1000
            for event in map(orjson.loads, stack.cli("audit", "export").stdout.splitlines())
            if event.get("status") == "approved"
        ][3:]
        label = f"Approval to the worker's start, p95, {name}"
        yield Figure(label, f"median {median(delays):.0f} ms", percentile(delays, 95), target, "ms")


async def scale(on: Rig, http: aiohttp.ClientSession, version: str) -> AsyncIterator[Figure]:
    for database, production in DATABASES.items():
        actions: dict[str, load.Action] = {}
        for size in (1, 10):
            stack = on.gateway(on.upstream(100 * size), production=production, tools=100 * size)
            stack.web()
            agent, person = Agent(http, stack.url, stack.token, version), stack.person()
            waiting = [await agent.hold() for _ in range(40)]
            seed = [sys.executable, "-m", "benchmarks.gateway.seed", f"{size}00000", f"{size}0000"]
            await asyncio.to_thread(subprocess.run, seed, env=stack.environment, check=True)
            cookie = {"Cookie": f"sessionid={person.http.cookies['sessionid']}"}
            actions[f"Inbox {size}"] = partial(_page, http, f"{stack.url}/", cookie)
            actions[f"Review page {size}"] = partial(
                _page, http, waiting[0]["approval_url"], cookie
            )
            actions[f"Read {size}"] = agent.read
        times = await load.latencies(actions, rounds=10, each=10)
        for name in ("Inbox", "Review page", "Read"):
            full, tenth = (median(times[f"{name} {size}"]) for size in (10, 1))
            yield ratio(f"{name} at full size against a tenth, {database}", full, tenth, "ms", 1.5)


async def _page(http: aiohttp.ClientSession, url: str, cookie: dict[str, str]) -> None:
    async with http.get(url, headers=cookie, allow_redirects=False) as response:
        assert response.status == 200 and b"item-" in await response.read(), url


async def waiters(on: Rig, http: aiohttp.ClientSession, version: str) -> AsyncIterator[Figure]:
    stack = on.gateway(on.upstream(), production=True)
    web, agent = stack.web(), Agent(http, stack.url, stack.token, version)
    operations = [(await agent.hold())["operation_id"] for _ in range(500)]
    alone, crowded, threads = [], [], 0
    for _ in range(2):
        alone += (await load.latencies({"": agent.read}, rounds=5, each=100))[""]
        crowd = asyncio.gather(
            *(
                agent.answer("get_operation", operation_id=each, wait_seconds=20)
                for each in operations
            )
        )
        await asyncio.sleep(8)
        crowded += (await load.latencies({"": agent.read}, rounds=5, each=100))[""]
        threads = max(threads, rig.status(web, "Threads"))
        connections = _connections(stack)
        assert not crowd.done(), "the crowd left before the reads were measured"
        assert {each["status"] for each in await crowd} == {"pending"}
    yield ratio("Read with 500 agents waiting", median(crowded), median(alone), "ms", 1.25)
    held = f"{threads} threads, {connections} connections"
    yield Figure("Threads or connections for them", held, max(threads, connections), 50, "")


def _connections(stack: Stack) -> int:
    with psycopg.connect(stack.environment["COUNTERSEAL_DATABASE_URL"]) as database:
        query = "SELECT count(*) - 1 FROM pg_stat_activity WHERE datname = current_database()"
        return database.execute(query).fetchone()[0]
