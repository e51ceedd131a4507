from tests.console.helpers import words
from tests.gate.conftest import agent, configure, pay  # noqa: F401
from tests.gate.rules import pass_the_deadline


def test_the_approval_rate_says_that_it_counts_expired_requests(gateway, configure, pay):  # noqa: F811
    configure()
    gateway.approve(pay(1).id)
    auditor = gateway.client("auditor")
    assert "Approved 100%" in words(auditor.get("/insights/"))

    pass_the_deadline((held := pay(2)).id)
    gateway.settled(held.id, "expired")

    page = words(auditor.get("/insights/"))
    assert "Approved, counting expired 50%" in page and "1 expired unanswered" in page
    assert "50% approved, 0% edited, 50% expired" in page
