"""What a preview of SQL costs, as tables and changes grow."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Awaitable, Callable
from statistics import median

import aiohttp

from tests.postgresql.shop import Shop
from tests.support.servers import PostgreSQL
from tests.support.stack import Stack

from . import load, rig
from .figures import Figure, ratio
from .load import Agent
from .rig import Rig

SIZES = {"full": 1_000_000, "tenth": 100_000}
_TABLES = """
    CREATE TABLE {name} (id int PRIMARY KEY, name text, email text, total numeric, more jsonb);
    INSERT INTO {name} SELECT n, 'Customer ' || n, md5(n::text) || '@example.com', n / 100.0,
        jsonb_build_object('n', n) FROM generate_series(1, {rows}) n;
    CREATE TABLE {name}_lines (id int PRIMARY KEY, of int REFERENCES {name} ON DELETE CASCADE);
    INSERT INTO {name}_lines SELECT n, n FROM generate_series(1, {rows}) n;
    CREATE INDEX ON {name}_lines (of);
"""
UPDATE = "UPDATE {table} SET total = total + 1 WHERE id >= $1 AND id < $1 + {rows}"
CASCADE = "DELETE FROM {table} WHERE id >= $1 AND id < $1 + {rows} / 2"
_starts = itertools.count(1)


async def previews(on: Rig, http: aiohttp.ClientSession, version: str) -> AsyncIterator[Figure]:
    with PostgreSQL() as server, Stack(on.folder()) as stack:
        shop = Shop(server)
        for name, rows in SIZES.items():
            await asyncio.to_thread(shop.create, _TABLES.format(name=f"{name}_size", rows=rows))
        shop.sql("VACUUM ANALYZE")
        limits = {"limits": {"pending": 10_000, "rehearsals_per_minute": 10_000}}
        stack.install(shop.configuration() | limits, {"shop-dsn": shop.dsn()})
        web, agent, person = (
            stack.web(),
            Agent(http, stack.url, stack.token, version),
            stack.person(),
        )

        def preview(sql: str, rows: int, size: str = "full") -> Callable[[], Awaitable[None]]:
            async def ask_and_open() -> None:
                text = sql.format(table=f"{size}_size", rows=rows)
                reply = await agent.call("db_execute", sql=text, params=[next(_starts)])
                held = reply["_meta"]["dev.counterseal/operation"]
                counted = sum(sum(each.values()) for each in held["effect"]["tables"].values())
                assert counted == rows, held
                assert "rehearsal" in person.get(f"/operations/{held['operation_id']}/").text

            return ask_and_open

        await preview(UPDATE, 10)()
        rig.forget_peak(web)
        baseline = rig.status(web, "VmRSS")
        await preview(UPDATE, 10_000)()
        grown = (rig.status(web, "VmHWM") - baseline) * 1024 / 10**6
        yield Figure("Peak web memory for a preview of 10,000 rows", "an update", grown, 100, "MB")
        for kind, sql in (("an update", UPDATE), ("a cascade", CASCADE)):
            small = {size: preview(sql, 10, size) for size in SIZES}
            times = await load.latencies(small, rounds=6, each=5)
            name = f"Preview of 10 rows in a million against a tenth, {kind}"
            yield ratio(name, median(times["full"]), median(times["tenth"]), "ms", 1.5)
            many = {str(rows): preview(sql, rows) for rows in (10_000, 1_000)}
            times = await load.latencies(many, rounds=3, each=2)
            name = f"Preview of 10,000 rows against 1,000, {kind}"
            yield ratio(name, median(times["10000"]), median(times["1000"]), "ms", 12)
