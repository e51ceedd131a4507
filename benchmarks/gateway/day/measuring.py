"""The day, once one request at a time and once with all that spares decisions."""

import asyncio
import json
from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import dataclass

import aiohttp

from approvals.types import Json

from ..figures import Figure
from ..rig import Rig
from . import checking
from .phone import phone_for
from .running import Run
from .script import DAY
from .targets import ONE_NOTE, Shop


@dataclass(frozen=True)
class Cost:
    decisions: int
    taps: int
    grounds: Counter[str]
    state: Json

    def __str__(self) -> str:
        grounds = ", ".join(f"{n} {ground}" for ground, n in self.grounds.most_common())
        return f"{self.decisions} decisions and {self.taps} taps ({grounds})"


async def day(on: Rig, http: aiohttp.ClientSession, version: str) -> AsyncIterator[Figure]:
    # Playwright's synchronous API needs a thread with no event loop.
    singly = await asyncio.to_thread(_play, together=False)
    together = await asyncio.to_thread(_play, together=True)
    measured = f"{together}, against {singly}"
    yield Figure("Decisions in a day of 40 writes", measured, together.decisions, 8, "decisions")
    unseen = singly.grounds["neither"] + together.grounds["neither"]
    yield Figure("Ran, neither shown nor bounded", "in both runs", unseen, 0, "calls")
    differing = [name for name, part in singly.state.items() if together.state[name] != part]
    measured = ", ".join(differing) or "none"
    yield Figure("Parts of the targets that end differently", measured, len(differing), 0, "parts")


def _play(*, together: bool) -> Cost:
    with Rig() as on:
        shop, rules = Shop(on), [ONE_NOTE] if together else []
        stack = on.stack(production=False).install(shop.configuration(rules), shop.secrets())
        stack.serve()
        morning = shop.state()
        with phone_for(stack) as phone:
            phone.sign_in()
            run = Run(stack, shop, phone)
            for errand in DAY:
                run.together(errand) if together else run.one_at_a_time(errand)
        stack.cli("audit", "verify")
        events = [json.loads(line) for line in stack.cli("audit", "export").stdout.splitlines()]
        decisions, evening = checking.decisions(events), shop.state()
    assert decisions == len(phone.decisions), "The audit and the browser count differently."
    assert all(evening[name] != part for name, part in morning.items()), "A target did not change."
    assert evening["refunds"] == _refunds_asked(), "The refunds are not those of the script."
    return Cost(decisions, phone.taps, checking.grounds(events, run.ran, phone.decisions), evening)


def _refunds_asked() -> list[tuple[str, int]]:
    calls = [call for errand in DAY for call in errand.calls]
    bodies = [call["arguments"]["body"] for call in calls if call["tool"] == "stripe_create_refund"]
    return sorted((body["charge"], body["amount"]) for body in bodies)
