"""Stopping and replacing processes, with the default lease."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.waiting import free_port, is_listening, wait_for

pytestmark = pytest.mark.extended


@pytest.fixture(scope="module")
def installation(install):
    installation = install()
    installation.scheduler()
    return installation


def test_recovery_begins_within_30_seconds_of_a_workers_death(site):
    site.bank.fault("send_payment", "hang_before")
    worker = site.worker()
    operation = site.approved()
    site.bank.wait_until_hanging()

    worker.kill()
    died = time.monotonic()
    site.worker()

    site.assistant.wait(operation, "unknown")
    assert time.monotonic() - died < 30


def test_a_worker_finishes_its_write_before_it_stops(site):
    site.bank.fault("send_payment", "hang_before")
    worker = site.worker()
    operation = site.approved()
    site.bank.wait_until_hanging()

    worker.child.send_signal(signal.SIGTERM)
    wait_for(lambda: "Warm shutdown" in worker.output())
    site.bank.release()

    assert worker.child.wait(90) == 0
    envelope = site.assistant.operation(operation)
    assert (envelope["status"], site.paid(operation)) == ("verified", 1)
    assert envelope["result"]["structuredContent"]["ok"] is True


def test_a_web_process_answers_its_open_calls_before_it_stops(site):
    port = free_port()
    web = site.web(port=port)
    site.bank.fault("get_account", "hang_before")
    with ThreadPoolExecutor() as pool:
        call = pool.submit(
            site.assistant.result, "bank_get_account", {"account": "acme-1"}, url=web.url
        )
        site.bank.wait_until_hanging()

        web.child.send_signal(signal.SIGTERM)
        wait_for(lambda: not is_listening(port))
        site.bank.release()

        assert call.result()["structuredContent"]["account"] == "acme-1"
    assert web.child.wait(90) == 0
