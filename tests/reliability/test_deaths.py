"""SIGKILL at each point of an operation's life. The bank's ledger counts the effects."""

import signal
import sys

import httpx2
import pytest

from tests.support.waiting import free_port, wait_for

pytestmark = pytest.mark.extended


@pytest.fixture(scope="module")
def installation(install):
    installation = install(lease_seconds=3)
    installation.scheduler()
    return installation


def dying(point):
    return [sys.executable, "-m", "tests.support.dying", point]


def wait_for_death(process):
    wait_for(lambda: not process.running, timeout=120)
    assert process.child.returncode == -signal.SIGKILL, process.output()


def worker_dies(site, point, tool="send_payment"):
    worker = site.worker(program=dying(point))
    operation = site.approved(tool)
    wait_for_death(worker)
    return operation


def status(site, operation):
    return site.assistant.operation(operation)["status"]


def test_a_web_process_dies_between_commit_and_publish(site):
    operation = site.ask()
    web = site.web(port=free_port(), program=dying("after:queued"))
    site.worker()

    with pytest.raises(httpx2.TransportError):
        site.approver.approve(operation, url=web.url)
    wait_for_death(web)

    site.assistant.wait(operation, "verified")
    assert site.paid(operation) == 1


def test_a_web_process_dies_before_the_approval_commits(site):
    operation = site.ask()
    web = site.web(port=free_port(), program=dying("before:queued"))
    site.worker()

    with pytest.raises(httpx2.TransportError):
        site.approver.approve(operation, url=web.url)
    wait_for_death(web)
    assert (status(site, operation), site.paid(operation)) == ("pending", 0)

    site.approver.approve(operation)
    site.assistant.wait(operation, "verified")
    assert site.paid(operation) == 1


def test_a_web_process_dies_before_answering_and_the_retry_joins(site):
    web = site.web(port=free_port(), program=dying("after:queued"))
    site.worker()
    arguments = {"account": site.account(), "limit": 77}

    with pytest.raises(httpx2.TransportError):
        site.assistant.call("bank_set_limit", url=web.url, **arguments)
    retried = site.assistant.call("bank_set_limit", **arguments)

    site.assistant.wait(retried["operation_id"], "verified")
    assert site.bank.effects("set_limit").count(arguments) == 1


def test_a_worker_dies_with_the_message_but_before_its_claim(site):
    operation = worker_dies(site, "before:executing")
    assert (status(site, operation), site.sent(operation)) == ("queued", 0)

    site.worker()

    site.assistant.wait(operation, "verified")
    assert site.paid(operation) == 1


def test_a_worker_dies_after_its_claim_and_nobody_guesses(site):
    operation = worker_dies(site, "after:executing")

    site.worker()

    assert site.assistant.wait(operation, "unknown")["executed"] == "unknown"
    read = {"reference": operation}
    before = site.bank.calls("find_payments").count(read)
    wait_for(lambda: site.bank.calls("find_payments").count(read) >= before + 2)
    assert (status(site, operation), site.sent(operation)) == ("unknown", 0)


def test_a_worker_dies_after_its_claim_and_a_keyed_write_is_sent_again(site):
    operation = worker_dies(site, "after:executing", "pay_once")

    site.worker()

    site.assistant.wait(operation, "verified")
    assert site.paid(operation) == 1


def test_a_worker_dies_after_sending_while_the_write_is_in_flight(site):
    site.bank.fault("send_payment", "hang_before")
    worker = site.worker()
    operation = site.approved()
    site.bank.wait_until_hanging()

    worker.kill()
    site.worker()

    site.assistant.wait(operation, "unknown")
    assert site.paid(operation) == 0
    site.bank.release()
    site.assistant.wait(operation, "verified")
    assert (site.sent(operation), site.paid(operation)) == (1, 1)


def test_a_worker_dies_after_sending_a_keyed_write_and_the_key_is_the_same(site):
    site.bank.fault("pay_once", "hang_before")
    worker = site.worker()
    operation = site.approved("pay_once")
    site.bank.wait_until_hanging()

    worker.kill()
    site.worker()

    site.assistant.wait(operation, "verified")
    site.bank.release()
    calls = [each for each in site.bank.calls("pay_once") if each["reference"] == operation]
    assert calls == [calls[0], calls[0]]
    assert calls[0]["idempotency_key"]
    assert site.paid(operation) == 1


def test_a_worker_dies_after_the_reply_but_before_recording_it(site):
    operation = worker_dies(site, "before:verifying")
    assert site.paid(operation) == 1

    site.worker()

    site.assistant.wait(operation, "verified")
    assert (site.sent(operation), site.paid(operation)) == (1, 1)


@pytest.mark.parametrize("point", ["after:verifying", "before:verified"])
def test_a_worker_dies_before_verification_and_the_reply_is_kept(site, point):
    operation = worker_dies(site, point)
    assert status(site, operation) == "verifying"

    site.worker()

    envelope = site.assistant.wait(operation, "verified")
    assert envelope["result"]["structuredContent"]["ok"] is True
    assert (site.sent(operation), site.paid(operation)) == (1, 1)


def test_the_audit_verifies_after_all_these_deaths(site):
    assert site.cli("audit", "verify").returncode == 0


@pytest.mark.parametrize(
    "point",
    ["after:executing", "after:queued", "before:verifying", "before:verified", "after:verified"],
)
def test_a_worker_dies_in_a_plan_and_each_step_still_runs_once_and_in_order(site, point):
    payment = {"account": site.account(), "to": "Ada"}
    steps = [{"tool": "bank_send_payment", "arguments": {**payment, "cents": n}} for n in (1, 2, 3)]
    plan = site.assistant.call("submit_plan", title="Three instalments", steps=steps)
    worker = site.worker(program=dying(point))
    site.approver.approve(plan["operation_id"])
    wait_for_death(worker)

    site.worker()

    site.assistant.wait(plan["operation_id"], "verified")
    sent = [each for each in site.bank.calls("send_payment") if payment.items() <= each.items()]
    assert [each["cents"] for each in sent] == [1, 2, 3]
