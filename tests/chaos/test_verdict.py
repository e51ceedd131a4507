"""The chaos run's checks can fail."""

import pytest

from tests.chaos.verdict import CHECKS, judge
from tests.chaos.workload import Job

PAID = {"account": "acme-1", "to": "payee-0", "cents": 500}
CASES = {
    "duplicate effects": ("verified", [PAID, PAID], True),
    "effects without approval": ("verified", [PAID], False),
    "acknowledged operations lost": (None, [], True),
    "left in a working state": ("queued", [], True),
    "verified but not in the ledger": ("verified", [{**PAID, "cents": 501}], True),
    "in the ledger but reported as not run": ("failed", [PAID], True),
    "payments made but left unknown": ("unknown", [PAID], True),
}


def broken(status, effects, approval_sent):
    job = Job(0, "send_payment", PAID, acknowledged={"op"}, approval_sent=approval_sent)
    verdict = judge([job], {"op": status} if status else {}, effects)
    return [check for check, jobs in verdict.items() if jobs]


@pytest.mark.parametrize("check", CHECKS)
def test_each_check_catches_its_own_fault(check):
    assert broken(*CASES[check]) == [check]


def test_an_approved_payment_made_once_breaks_nothing():
    assert broken("verified", [PAID], True) == []
