import contextlib
import json
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import click
import psycopg
from tqdm import tqdm

from tests.support.bank import SECRETS, Bank
from tests.support.servers import PostgreSQL, Redis
from tests.support.stack import Stack
from tests.support.waiting import free_port, wait_for

from .outage import outage
from .sabotage import Saboteur
from .verdict import OUT_OF_ORDER, judge, overtaken
from .workload import FREE_RULE, Driver, plan

JOBS_A_KILL = 12
CLIENTS = 24
SETTLE_SECONDS = 240


@click.command()
@click.option("--operations", default=1000, show_default=True, type=click.IntRange(1))
@click.option("--seed", default=1, show_default=True)
def main(operations, seed):
    """The seed fixes the work and the order of the faults; the machine decides their timing."""
    folder = Path(tempfile.mkdtemp(prefix="counterseal-chaos-"))
    click.echo(f"{operations} operations, seed {seed}. If it fails, the logs stay in {folder}")
    with (
        PostgreSQL() as database,
        Redis() as broker,
        Bank(folder, own_process=True) as bank,
        Stack(folder, database_url=database.create_database(), redis_url=broker.url) as stack,
    ):
        configuration = bank.configuration(timeout="10s")
        configuration["rules"] = [FREE_RULE]
        configuration["limits"] = {"calls_per_minute": 100_000, "pending": operations * 3}
        stack.install(configuration, SECRETS)
        victims = {
            "worker": [beating(stack, "worker"), beating(stack, "worker")],
            "scheduler": [beating(stack, "scheduler")],
            "web": [stack.web(), stack.web(port=free_port())],
            "Redis": [broker.process],
            "PostgreSQL": [Restartable(database)],
            "target": [bank.process],
        }
        stack.wait_until_ready()
        rng = random.Random(seed)
        jobs, saboteur = plan(operations, rng), Saboteur(bank, victims, rng)
        started = time.monotonic()
        urls = [web.url for web in victims["web"]]
        driver = Driver(stack.agent(), stack.person(), urls, bank)
        if backlog := [job for job in jobs if job.in_backlog]:
            listed = partial(every_status, stack.agent())
            outage(backlog, driver, victims["worker"], bank.process, listed)
            click.echo(f"A backlog of {len(backlog)} took {time.monotonic() - started:.0f} s")
        storm([job for job in jobs if not job.in_backlog], driver, saboteur)
        bank.heal()
        statuses = settle(jobs, stack.agent(), bank)
        broken = judge(jobs, statuses, bank.effects())
        events = map(json.loads, stack.cli("audit", "export").stdout.splitlines())
        broken[OUT_OF_ORDER], compared = overtaken(jobs, statuses, bank.effects(), events)
        audit = stack.cli("audit", "verify", check=False)

        click.echo(f"Took {time.monotonic() - started:.0f} s; {len(bank.effects())} effects")
        click.echo(f"Checked for order: {compared} effects that followed another on their account")
        click.echo(f"Killed: {tally(saboteur.kills)}")
        click.echo(f"Spoiled replies: {tally(spoiled(bank))}")
        plans = {each for job in jobs for each in job.plans}
        click.echo(f"Plans: {tally(Counter(statuses.get(each) for each in plans))}")
        click.echo(f"Outcomes: {tally(Counter(statuses.values()))}")
    for check, numbers in broken.items():
        click.echo(f"{len(numbers):5} {check}")
        for job in (jobs[number] for number in numbers[:5]):
            click.echo(f"        {job} {[statuses.get(each) for each in job.acknowledged]}")
    click.echo(f"Audit: {(audit.stdout + audit.stderr).strip()}")
    # A gateway that ran nothing would break none of the checks.
    too_few = sum(status == "verified" for status in statuses.values()) < operations // 3
    if too_few or audit.returncode or any(broken.values()):
        sys.exit("FAILED: too few operations were verified" if too_few else "FAILED")
    shutil.rmtree(folder)


def beating(stack, role):
    """A process whose `start` waits for its heartbeat, so that the next kill finds it at work."""

    def beats():
        with psycopg.connect(stack.environment["COUNTERSEAL_DATABASE_URL"]) as connection:
            query = "SELECT 1 FROM operations_heartbeat WHERE process LIKE %s"
            return connection.execute(query, [f"%:{process.child.pid}"]).fetchone()

    process = stack.spawn(role, ready=beats, wait=False)
    return process.wait_until_ready()


class Restartable:
    """PostgreSQL's backends leave its process group, so it is stopped as in a crash instead."""

    def __init__(self, service):
        self.kill, self.start = service.stop, service.start


def storm(jobs, driver, saboteur):
    running = []
    with ThreadPoolExecutor(CLIENTS) as pool, tqdm(total=len(jobs), disable=None) as progress:
        for first in range(0, len(jobs), JOBS_A_KILL):
            wait_for(lambda: sum(not each.done() for each in running) <= CLIENTS, timeout=600)
            for job in jobs[first : first + JOBS_A_KILL]:
                running.append(pool.submit(driver.run, job))
                running[-1].add_done_callback(lambda _: progress.update())
            saboteur.spoil_a_reply()
            saboteur.spoil_a_reply()
            saboteur.strike()
        for each in running:
            each.result()


def settle(jobs, agent, bank):
    """Every operation's status, once nothing is amiss or the time for recovery is over."""
    statuses = {}

    def calm():
        statuses.clear()
        statuses.update(every_status(agent))
        for each in {each for job in jobs for each in job.plans}:
            steps = agent.operation(each)["steps"]
            statuses.update({step["operation_id"]: step["status"] for step in steps})
        return not any(judge(jobs, statuses, bank.effects()).values())

    with contextlib.suppress(AssertionError):
        wait_for(calm, timeout=SETTLE_SECONDS, every=3)
    return statuses


def every_status(agent):
    statuses, cursor = {}, {}
    while True:
        page = agent.result("list_operations", cursor)["structuredContent"]
        statuses.update({each["operation_id"]: each["status"] for each in page["operations"]})
        if not page["next_cursor"]:
            return statuses
        cursor = {"cursor": page["next_cursor"]}


def spoiled(bank):
    query = "SELECT fault, count(*) FROM calls WHERE fault NOT LIKE 'hang%' GROUP BY fault"
    return Counter(dict(bank.sql(query)))


def tally(counter):
    return ", ".join(f"{count} {name}" for name, count in counter.most_common())


main()
