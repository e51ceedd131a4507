"""Verified writes a second, against the release."""

import asyncio
import itertools
import time
from collections.abc import AsyncIterator
from statistics import median

import aiohttp

from . import contenders
from .contenders import Contender
from .figures import Figure, ratio
from .rig import Rig

CALLERS, EACH, ROUNDS = 16, 8, 5
_numbers = itertools.count()


async def writes(on: Rig, http: aiohttp.ClientSession, version: str) -> AsyncIterator[Figure]:
    for database, production in on.databases.items():
        with Rig() as rig:
            both = [
                contenders.install(rig, http, version, production=production, release=release)
                for release in (False, True)
            ]
            for contender in both:
                contender.stack.serve()
                await _rate(contender)  # to warm it
            rounds = [[await _rate(contender) for contender in both] for _ in range(ROUNDS)]
            for contender in both:
                written = (await contender.store.answer("counts"))["writes"]
                assert written == CALLERS * EACH * (ROUNDS + 1), written
        today, release = map(median, zip(*rounds, strict=True))
        name = f"Verified writes a second at {CALLERS} against the release, {database}"
        yield ratio(name, today, release, "a second", 2, at_least=True)


async def _rate(contender: Contender) -> float:
    async def caller() -> None:
        for _ in range(EACH):
            envelope = await contender.put(f"item-{next(_numbers)}", "new")
            assert envelope["status"] == "verified", envelope

    began = time.perf_counter()
    await asyncio.gather(*(caller() for _ in range(CALLERS)))
    return CALLERS * EACH / (time.perf_counter() - began)
