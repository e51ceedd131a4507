"""What a large write costs: in a model's context, and in the web process's memory."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable
from html import unescape

import aiohttp

from . import contenders, rig
from .contenders import Contender
from .figures import Figure
from .rig import Rig

MEGABYTE = 10**6


def _lines(size: int, width: int, word: str, every: int) -> str:
    """Numbered lines, with `word` in one of `every`."""
    return "".join(
        f"{n:x} {'old' if n % every else word} ".ljust(width - 1, "x") + "\n"
        for n in range(size // width)
    )


# Each makes a file of a size, around a word that the write changes.
SHAPES: dict[str, Callable[[int, str], str]] = {
    "many short lines": lambda size, word: _lines(size, 12, word, 100),
    "all lines changed": lambda size, word: _lines(size, 60, word, 1),
    "one huge line": lambda size, word: _lines(size, 12, word, 100).replace("\n", " ").strip(),
}


async def sizes(on: Rig, http: aiohttp.ClientSession, version: str) -> AsyncIterator[Figure]:
    for database, production in on.databases.items():
        told, grown = [], []
        for release in (False, True):
            with Rig() as one:
                each = contenders.install(
                    one, http, version, production=production, release=release
                )
                each.stack.worker()
                grown.append({shape: await _growth(each, shape) for shape in SHAPES})
                told.append(await _told(each, **({} if release else {"brief": True})))
        name = f"get_operation after a 300 KB write, {database}"
        yield Figure(name, f"the release: {told[1]:,.0f} KB", told[0], 40, "KB")
        for shape, megabytes in grown[0].items():
            name = f"Peak web memory for a 3 MB write, {shape}, {database}"
            yield Figure(name, f"the release: +{grown[1][shape]:,.0f} MB", megabytes, 100, "MB")


async def _told(contender: Contender, **options: bool) -> float:
    """Kilobytes in the text blocks."""
    contender.stack.web()
    done = await contender.put("item", SHAPES["all lines changed"](300_000, "new"))
    assert done["status"] == "verified", done["status"]
    reply = await contender.agent.call(
        "get_operation", operation_id=done["operation_id"], **options
    )
    return sum(len(block["text"].encode()) for block in reply["content"]) / 1000


async def _growth(contender: Contender, shape: str) -> float:
    """Megabytes at the peak, over a fresh web process that has served one small write."""
    web = contender.stack.web()
    await _write_and_review(contender, shape, 3000)
    rig.forget_peak(web)
    baseline = rig.status(web, "VmRSS")
    await _write_and_review(contender, shape, 3 * MEGABYTE)
    peak = rig.status(web, "VmHWM")
    await asyncio.to_thread(web.stop)  # meanwhile the client sees its connections close
    return (peak - baseline) * 1024 / MEGABYTE


async def _write_and_review(contender: Contender, shape: str, size: int) -> None:
    """Filing, the page, approving, the live update, the finished page, and the agent's result."""
    item, person = f"held-{shape}-{size}", contender.stack.person()
    await contender.store.call("put", item=item, value=SHAPES[shape](size, "old"))
    operation = (await contender.put(item, SHAPES[shape](size, "new")))["operation_id"]
    address = f"/operations/{operation}/"
    page = person.get(address).raise_for_status().text
    assert '<div class="diff">' in page  # the release has other headings
    person.approve_on_the_page(operation)
    person.get(address).raise_for_status()
    done = await contender.agent.answer("get_operation", operation_id=operation, wait_seconds=25)
    assert done["status"] == "verified", done["status"]
    live = unescape(re.search(r'id="follow" hx-get="([^"]+)"', page)[1])
    for path in (live, address):
        assert "confirmed by reading" in person.get(path).raise_for_status().text
