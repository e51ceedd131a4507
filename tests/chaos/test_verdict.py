"""The chaos run's checks can fail."""

import random
from collections import Counter

import pytest

from tests.chaos.verdict import CHECKS, judge, overtaken
from tests.chaos.workload import Job, plan

PAID = {"account": "acme-1", "to": "payee-0", "cents": 500}
CASES = {
    "duplicate effects": ("verified", [PAID, PAID], True),
    "effects without approval": ("verified", [PAID], False),
    "acknowledged operations lost": (None, [], True),
    "left in a working state": ("queued", [], True),
    "verified but not in the ledger": ("verified", [{**PAID, "cents": 501}], True),
    "in the ledger but reported as not run": ("failed", [PAID], True),
    "payments made but left unknown": ("unknown", [PAID], True),
    "queued in an outage and never verified": ("expired", [], True, True),
}


def broken(status, effects, approval_sent, in_backlog=False):
    job = Job(0, "send_payment", PAID, acknowledged={"op"}, approval_sent=approval_sent)
    job.in_backlog = in_backlog
    verdict = judge([job], {"op": status} if status else {}, effects)
    return [check for check, jobs in verdict.items() if jobs]


@pytest.mark.parametrize("check", CASES)
def test_each_check_catches_its_own_fault(check):
    assert broken(*CASES[check]) == [check]


@pytest.mark.parametrize(
    ("plan_status", "landed", "failed"),
    [
        ("verified", [0, 1], []),
        ("stopped", [0], []),
        ("verified", [1, 0], [CHECKS[-2]]),
        ("stopped", [1], [CHECKS[-2]]),
        ("verified", [0], [CHECKS[-1]]),
        ("failed", [0], [CHECKS[-1]]),
        ("executing", [0], ["left in a working state"]),
    ],
)
def test_a_plan_is_held_to_its_steps(plan_status, landed, failed):
    jobs = [Job(n, "create_note", {"text": f"note-{n}"}, fate="free") for n in (0, 1)]
    for job in jobs:
        job.together, job.plans, job.acknowledged = jobs, {"plan"}, {job.number}
    statuses = {n: "verified" if n in landed else "cancelled" for n in (0, 1)}

    verdict = judge(jobs, {**statuses, "plan": plan_status}, [jobs[n].arguments for n in landed])

    assert [check for check, numbers in verdict.items() if numbers] == failed


def test_an_approved_payment_made_once_breaks_nothing():
    assert broken("verified", [PAID], True) == []


def late(history, landed, accounts="aaa"):
    """Job n is the operation `n`. `history` is its audit events, as in "0:queued 1:unknown"."""
    jobs = [
        Job(n, "create_note", {"account": account, "text": f"note-{n}"}, acknowledged={str(n)})
        for n, account in enumerate(accounts)
    ]
    events = [
        dict(zip(("operation", "status"), e.split(":"), strict=True)) for e in history.split()
    ]
    effects = [jobs[n].arguments for n in landed]
    return overtaken(jobs, dict.fromkeys("012", "verified"), effects, [{}, *events])[0]


def test_the_order_is_that_of_becoming_ready_not_of_filing():
    history = "0:pending 1:queued 2:queued 0:queued"
    assert late(history, [1, 2, 0]) == []
    assert late(history, [0, 1, 2]) == [1, 2]


def test_a_write_that_is_queued_again_keeps_its_place():
    assert late("0:queued 1:queued 0:executing 0:queued", [1, 0]) == [0]


def test_writes_to_different_resources_have_no_order():
    assert late("0:queued 1:queued 2:queued", [1, 0, 2], accounts="aba") == []


def test_only_the_write_that_was_unknown_may_land_late():
    history = "0:queued 1:queued 2:queued 0:unknown 0:verified"
    assert late(history, [1, 2, 0]) == []
    assert late(history, [2, 0, 1]) == [1]


def test_a_short_run_has_lines_in_which_the_order_can_go_wrong():
    backlog = [job for job in plan(100, random.Random(1)) if job.in_backlog]
    assert min(Counter(job.arguments["account"] for job in backlog).values()) >= 4
