"""The review page of a plan, beside that of one of its steps filed alone."""

from collections.abc import AsyncIterator
from functools import partial
from statistics import median

import aiohttp

from tests.support.bank import SECRETS, Bank

from . import load
from .figures import Figure, ratio
from .load import Agent
from .rig import DATABASES, Rig

STEPS = 20


async def plans(on: Rig, http: aiohttp.ClientSession, version: str) -> AsyncIterator[Figure]:
    bank = on.enter_context(Bank(on.folder(), own_process=True))
    for database, production in DATABASES.items():
        stack = on.stack(production=production)
        stack.install(bank.configuration(), SECRETS)
        stack.web()
        agent = Agent(http, stack.url, stack.token, version)
        calls = [{"account": f"acme-{n}", "limit": n} for n in range(STEPS + 1)]
        steps = [{"tool": "bank_set_limit", "arguments": each} for each in calls[1:]]
        filed = {
            1: await agent.answer("bank_set_limit", **calls[0]),
            STEPS: await agent.answer("submit_plan", title="New limits", steps=steps),
        }
        cookie = {"Cookie": f"sessionid={stack.person().http.cookies['sessionid']}"}
        actions: dict[str, load.Action] = {
            str(size): partial(_page, http, envelope["approval_url"], cookie, size)
            for size, envelope in filed.items()
        }
        times = await load.latencies(actions, rounds=10, each=20)
        plan, alone = (median(times[str(size)]) for size in (STEPS, 1))
        yield ratio(
            f"Page of {STEPS} steps against one operation, {database}", plan, alone, "ms", 3
        )


async def _page(http: aiohttp.ClientSession, url: str, cookie: dict[str, str], diffs: int) -> None:
    async with http.get(url, headers=cookie, allow_redirects=False) as response:
        assert (await response.read()).count(b'class="was"') == diffs, url
