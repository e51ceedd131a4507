"""One resource's writes run in the order in which they became ready."""

import importlib
from datetime import timedelta

import pytest
from django.apps import apps
from django.utils import timezone

from approvals.models import Operation, Touch
from gateway.operations.actions import release
from gateway.operations.execution import sweep, worker
from gateway.operations.process import waiting
from tests.gate.rules import ALLOW, BY_REQUESTER
from tests.support.waiting import wait_for

# Nobody is shown a state, so an earlier write makes no later one stale.
BLIND = {"set_limit": {"observe": None, "expect": None, "undo": None}}


@pytest.fixture(autouse=True)
def answer_at_once(monkeypatch):
    monkeypatch.setattr(waiting, "LONGEST_SECONDS", 0)


def limits(bank):
    return [effect["limit"] for effect in bank.effects("set_limit")]


def test_a_backlog_runs_in_the_order_in_which_it_was_filed(gateway, bank, configure, set_limit):
    configure(ALLOW)
    with gateway.worker.stopped():
        filed = [set_limit(number).id for number in range(1, 25)]

    assert {gateway.settled(each)["status"] for each in filed} == {"verified"}
    assert limits(bank) == list(range(1, 25))


def test_a_write_that_backs_off_in_an_outage_is_not_overtaken(gateway, bank, configure, set_limit):
    configure(ALLOW)
    bank.stop()
    first = set_limit(100)
    wait_for(lambda: gateway.operation(first.id).reads)
    with gateway.worker.stopped():
        wait_for(lambda: not gateway.operation(first.id).lease)
        Operation.objects.update(due_at=timezone.now() + timedelta(seconds=1))
        bank.start()
        second = set_limit(200)

    assert [gateway.settled(each.id)["status"] for each in (first, second)] == ["verified"] * 2
    assert limits(bank) == [100, 200]


def test_ready_means_released_and_not_filed(gateway, bank, configure, set_limit):
    configure(BY_REQUESTER, contracts=BLIND)
    filed = [set_limit(number).id for number in (1, 2, 3)]
    for each in filed:
        gateway.approve(each)

    with gateway.worker.stopped():
        for each in (filed[2], filed[0], filed[1]):
            release.run(gateway.caller("operator"), each)

    gateway.settled(filed[1])
    assert limits(bank) == [3, 1, 2]


def test_a_waiting_approval_and_another_resource_hold_up_nothing(
    gateway, bank, configure, set_limit, pay
):
    configure(ALLOW)
    assert pay().status == "pending"
    bank.fault("set_limit", "hang_before")
    slow = set_limit(1, account="acme-2")
    bank.wait_until_hanging()

    assert gateway.settled(set_limit(2).id)["status"] == "verified"

    assert gateway.operation(slow.id).status == "executing"
    bank.release()


@pytest.mark.parametrize("cancelled", [0, 1])
def test_a_cancelled_write_gives_up_its_place(
    gateway, bank, configure, agent, set_limit, cancelled
):
    configure(ALLOW)
    with gateway.worker.stopped():
        filed = [set_limit(number).id for number in range(3)]
        agent.call("cancel_operation", operation_id=filed[cancelled])

    gateway.settled(filed[2], "verified")
    assert limits(bank) == [number for number in range(3) if number != cancelled]


def test_a_write_to_two_resources_waits_in_both_lines(gateway, bank, configure, set_limit):
    accounts = '${{ args.limit == 2 ? ["acme-1", "acme-2"] : [args.account] }}'
    configure(ALLOW, contracts={"set_limit": {"resource": accounts}})
    gateway.worker.close()
    elsewhere, here = set_limit(0, account="acme-2"), set_limit(1)
    both, last = set_limit(2), set_limit(3)

    for each in (here, both, last):
        worker.work(each.id)
    assert limits(bank) == [1]
    worker.work(elsewhere.id)
    worker.drain()

    assert limits(bank) == [1, 0, 2, 3]


def test_work_from_before_the_clock_was_set_back_still_runs(gateway, bank, configure, set_limit):
    configure(ALLOW)
    gateway.worker.close()
    set_limit(1)
    then = timezone.now() + timedelta(hours=1)
    Operation.objects.update(due_at=then, updated_at=then, created_at=then)
    set_limit(2)

    sweep.run()
    worker.drain()

    assert limits(bank) == [1, 2]


def test_what_the_first_release_left_queued_keeps_its_order(gateway, bank, configure, set_limit):
    configure(ALLOW)
    with gateway.worker.stopped():
        filed = [set_limit(number).id for number in (1, 2, 3)]
        # It had no turns, and its back-offs made them due in any order.
        Touch.objects.update(turn=None)
        for age, each in enumerate(filed):
            due_at = timezone.now() - timedelta(seconds=age)
            Operation.objects.filter(pk=each).update(turn=None, due_at=due_at)
        importlib.import_module("approvals.migrations.0003_line_up_operations").line_up(apps, None)
        filed.append(set_limit(4).id)

    assert {gateway.settled(each)["status"] for each in filed} == {"verified"}
    assert limits(bank) == [1, 2, 3, 4]
