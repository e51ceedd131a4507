"""Many calls at once, across two web processes and two workers."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.waiting import free_port

pytestmark = pytest.mark.extended

CROWD = 20


@pytest.fixture(scope="module")
def installation(install):
    installation = install()
    for start in (installation.worker, installation.worker, installation.scheduler):
        start()
    installation.urls = [installation.url, installation.web(port=free_port()).url]
    installation.wait_until_ready()
    return installation


def at_once(site, act):
    """Calls `act(number, url)` from twenty threads that start together."""
    start = threading.Barrier(CROWD)

    def run(number):
        start.wait()
        return act(number, site.urls[number % 2])

    with ThreadPoolExecutor(CROWD) as pool:
        return list(pool.map(run, range(CROWD)))


@pytest.mark.parametrize("key", [{}, {"counterseal_key": "invoice-7"}], ids=["no key", "one key"])
def test_twenty_identical_payments_are_one_operation(site, key):
    call = {"account": site.account(), "to": "Ada", "cents": 500, **key}

    answers = at_once(
        site, lambda _, url: site.assistant.call("bank_send_payment", url=url, **call)
    )

    [operation] = {answer["operation_id"] for answer in answers}
    site.approver.approve(operation)
    site.assistant.wait(operation, "verified")
    assert [each["account"] for each in site.bank.payments()].count(call["account"]) == 1


def test_twenty_identical_writes_that_need_no_approval_run_once(site):
    call = {"account": site.account(), "limit": 5}

    answers = at_once(site, lambda _, url: site.assistant.call("bank_set_limit", url=url, **call))

    [operation] = {answer["operation_id"] for answer in answers}
    site.assistant.wait(operation, "verified")
    assert site.bank.calls("set_limit").count(call) == 1


def test_twenty_approvals_of_one_payment_pay_once(site):
    operation = site.ask()

    answers = at_once(site, lambda _, url: site.approver.decide(operation, "approve", url=url))

    assert Counter(each.is_success or each.status_code for each in answers) == {True: 1, 409: 19}
    site.assistant.wait(operation, "verified")
    assert site.sent(operation) == 1


def test_twenty_payments_cannot_overdraw_a_budget_for_three(site):
    def pay(number, url):
        call = {"account": "acme-capped", "to": f"payee-{number}", "cents": 300}
        return site.assistant.call("bank_send_payment", url=url, **call)

    answers = at_once(site, pay)

    assert Counter(each["code"] for each in answers) == {None: 3, "budget_exceeded": 17}
    for operation in [each["operation_id"] for each in answers if each["status"] == "pending"]:
        site.approver.approve(operation)
        site.assistant.wait(operation, "verified")
    assert sum(p["cents"] for p in site.bank.payments() if p["account"] == "acme-capped") == 900


def test_a_slow_call_holds_up_only_its_own_resource(site):
    site.bank.fault("send_payment", "hang_before")
    account = site.account()
    first, second = (
        site.assistant.call("bank_send_payment", account=account, to=to, cents=5)["operation_id"]
        for to in ("Ada", "Grace")
    )
    site.approver.approve(first)
    site.bank.wait_until_hanging()

    site.approver.approve(second)
    site.assistant.wait(site.approved(), "verified")

    assert (site.assistant.operation(second)["status"], site.sent(second)) == ("queued", 0)
    site.bank.release()
    site.assistant.wait(second, "verified")
    paid = [each["to"] for each in site.bank.payments() if each["account"] == account]
    assert paid == ["Ada", "Grace"]
