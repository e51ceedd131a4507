"""How the time to drain a backlog grows with its size."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from datetime import datetime
from operator import itemgetter

import aiohttp
import orjson

from . import contenders
from .contenders import Contender
from .figures import Figure
from .rig import Rig

LONG_LINES = 4
STALLED_SECONDS = 40
PROBE_SECONDS = 30


async def backlog(on: Rig, http: aiohttp.ClientSession, version: str) -> AsyncIterator[Figure]:
    full, tenth = on.backlog, on.backlog // 10
    for database, production in on.databases.items():
        seconds = []
        for size in (full, tenth):
            with Rig() as rig:
                today = contenders.install(rig, http, version, production=production, release=False)
                seconds.append(await _drain(today, size))
        measured = f"{seconds[0]:,.1f} against {seconds[1]:,.1f} s"
        growth = math.inf if math.inf in seconds else seconds[0] / seconds[1]
        yield Figure(
            f"Draining {full:,} writes against {tenth:,}, {database}", measured, growth, 12
        )
        with Rig() as rig:
            release = contenders.install(rig, http, version, production=production, release=True)
            await _queue(release, full)
            await asyncio.sleep(PROBE_SECONDS)
            ran = (await release.store.answer("counts"))["writes"]
        print(f"The release, {database}: {ran:,} of {full:,} ran in {PROBE_SECONDS} s", flush=True)


async def _queue(contender: Contender, size: int) -> list[list[str]]:
    """Files them while all but the worker runs, then starts one. Half wait in a few long lines."""
    contender.stack.web()
    contender.stack.scheduler()
    filed = [[f"line-{n // 2 % LONG_LINES}" if n % 2 else f"item-{n}", str(n)] for n in range(size)]
    await contender.file([("put", item, value) for item, value in filed])
    contender.stack.worker()
    return filed


async def _drain(contender: Contender, size: int) -> float:
    """From the first claim to the last `verified`, so the worker's start-up counts for neither."""
    filed = await _queue(contender, size)
    ran, moved = 0, time.monotonic()
    while ran < size:
        await asyncio.sleep(0.5)
        if (now := (await contender.store.answer("counts"))["writes"]) > ran:
            ran, moved = now, time.monotonic()
        elif time.monotonic() - moved > STALLED_SECONDS:
            print(f"It stalled after {ran:,} of {size:,} writes")
            return math.inf
    while len(verified := (times := _times(contender))["verified"]) < size:
        assert time.monotonic() - moved < STALLED_SECONDS, f"{len(verified)} of {size} verified"
        await asyncio.sleep(1)
    # A stable sort by resource keeps the order on each.
    ledger = sorted(await contender.store.answer("ledger"), key=itemgetter(0))
    assert len(ledger) == size, f"{size} writes took effect {len(ledger)} times"
    assert ledger == sorted(filed, key=itemgetter(0)), "Writes to one resource overtook each other"
    return (max(verified) - min(times["executing"])).total_seconds()


def _times(contender: Contender) -> dict[str, list[datetime]]:
    found: dict[str, list[datetime]] = {"executing": [], "verified": []}
    for event in map(orjson.loads, contender.stack.cli("audit", "export").stdout.splitlines()):
        if event.get("status") in found:
            found[event["status"]].append(datetime.fromisoformat(event["time"]))
    return found
