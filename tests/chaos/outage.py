"""Writes queue up while no worker runs, and the first workers to return find the bank down."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

from tests.support.waiting import wait_for

BANK_DOWN_SECONDS = 2
DRAIN_SECONDS = 240


def outage(jobs, driver, workers, bank, statuses):
    """`statuses` gives every operation's status. Whether all ran is left to the verdict."""

    def count(*wanted):
        return sum(status in wanted for status in statuses().values())

    for worker in workers:
        worker.kill()
    # A thread for each, since an allowed call waits for its outcome.
    with ThreadPoolExecutor(len(jobs)) as pool:
        running = []
        for job in jobs:
            running.append(pool.submit(driver.run, job))
            time.sleep(0.03)
        wait_for(lambda: count("queued") == len(jobs), timeout=300, every=0.5, what="the backlog")
        bank.kill()
        for worker in workers:
            worker.start(wait=False)
        for worker in workers:
            worker.wait_until_ready()
        time.sleep(BANK_DOWN_SECONDS)
        bank.start()
        for each in running:
            each.result()
    with contextlib.suppress(AssertionError):
        wait_for(
            lambda: not count("queued", "executing", "verifying"), timeout=DRAIN_SECONDS, every=0.5
        )
