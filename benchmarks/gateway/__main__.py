import aiohttp
import click
import uvloop

from . import (
    draining,
    fairness,
    figures,
    large_values,
    load,
    plan_pages,
    rehearsals,
    sessions,
    throughput,
)
from .day import measuring, pushed
from .rig import BACKLOG, DATABASES, Rig

PARTS = {
    part.__name__: part
    for part in (
        figures.reads,
        figures.approvals,
        figures.waiters,
        figures.scale,
        throughput.writes,
        draining.backlog,
        fairness.neighbours,
        large_values.sizes,
        rehearsals.previews,
        plan_pages.plans,
        sessions.sessions,
        measuring.day,
        pushed.push,
    )
}


async def measure(parts: tuple[str, ...], version: str, database: str | None, backlog: int) -> bool:
    met = True
    print("| Figure | Measured | Result | Target | |\n|---|---|---|---|---|")
    for part in parts:
        with Rig(database, backlog) as rig:
            connector = aiohttp.TCPConnector(limit=0)
            async with aiohttp.ClientSession(connector=connector) as http:
                async for figure in PARTS[part](rig, http, version):
                    bound = "at least" if figure.at_least else "at most"
                    cells = [figure.name, figure.measured, f"{figure.value:.2f} {figure.unit}"]
                    cells += [f"{bound} {figure.target:g}", "met" if figure.met else "MISSED"]
                    print("|", " | ".join(cells), "|", flush=True)
                    met &= figure.met
    return met


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--protocol", default=load.MODERN, show_default=True)
@click.option(
    "--database",
    type=click.Choice(list(DATABASES), case_sensitive=False),
    help="Only this one, in writes, backlog, neighbours and sizes.",
)
@click.option(
    "--backlog",
    type=click.IntRange(10),
    default=BACKLOG,
    show_default=True,
    help="Writes in the larger backlog.",
)
def main(parts: tuple[str, ...], protocol: str, database: str | None, backlog: int) -> None:
    """Measure some parts, or all. Exits with 1 if a target is missed."""
    raise SystemExit(not uvloop.run(measure(parts or tuple(PARTS), protocol, database, backlog)))


main()
