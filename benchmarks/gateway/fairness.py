"""A write's latency while another workspace's targets hang."""

import asyncio
import itertools
import json
import time
from collections.abc import AsyncIterator
from statistics import mean

import aiohttp

from tests.support.stack import PASSWORD

from . import contenders
from .contenders import Contender
from .figures import Figure, ratio
from .rig import Rig

# By target: whether it hangs on the read before the write, or on the write itself.
HUNG = {"a": "read", "b": "read", "c": "write", "d": "write"}
WRITES_EACH, SAMPLES, MOST_SECONDS = 25, 100, 20
_numbers = itertools.count()


async def neighbours(on: Rig, http: aiohttp.ClientSession, version: str) -> AsyncIterator[Figure]:
    for database, production in on.databases.items():
        for release in (False, True):
            with Rig() as rig:
                one = contenders.install(rig, http, version, production=production, release=release)
                beside, alone = await _beside_and_alone(one)
            if release:
                print(f"The release, {database}: {beside:,.0f} against {alone:,.0f} ms", flush=True)
            else:
                yield ratio(f"A write beside hung targets, {database}", beside, alone, "ms", 1.5)


async def _beside_and_alone(contender: Contender) -> tuple[float, float]:
    token = _add_neighbour(contender)
    contender.stack.serve()
    await _latency(contender)  # to warm it
    alone = await _latency(contender)
    await contender.store.answer("hang", on=True)
    await contender.file(
        [
            (f"{target}_put", f"hung-{step}-{target}-{n}", "new")
            for n in range(WRITES_EACH)
            for target, step in HUNG.items()
        ],
        token,
    )
    await asyncio.sleep(2)
    assert (await contender.store.answer("counts"))["hanging"], "No call hangs"
    return await _latency(contender), alone


async def _latency(contender: Contender) -> float:
    """The mean, since a median would hide one long stall. A call that gives up counts as it is."""
    times, deadline = [], time.monotonic() + MOST_SECONDS
    while len(times) < SAMPLES and time.monotonic() < deadline:
        began = time.perf_counter()
        envelope = await contender.put(f"item-{next(_numbers)}", "new")
        times.append((time.perf_counter() - began) * 1000)
        assert envelope["status"] == "verified" or time.monotonic() > deadline, envelope
    return mean(times)


def _add_neighbour(contender: Contender) -> str:
    """Returns a token of the second workspace."""
    path, there = contender.stack.folder / "neighbour.yaml", "--workspace=neighbour"
    prefixes = {target: f"{target}_" for target in HUNG}
    path.write_text(json.dumps(contenders.configuration(contender.store_url, prefixes)))
    add = ["user", "add", "other", "--role=operator", "--group=staff", "--password-stdin", there]
    classes = ["--class=read", "--class=write"]
    return contender.stack.batch(
        (add, PASSWORD),
        ["config", "apply", path, there],
        *[["tools", "approve", target, "--yes", there] for target in HUNG],
        ["token", "issue", "--operator=other", "--agent=assistant", *classes, there],
    )[-1].strip()
