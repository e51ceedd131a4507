import pytest

from tests.gate.conftest import agent, configure  # noqa: F401
from tests.notifications.conftest import receiver  # noqa: F401


@pytest.fixture
def submit(gateway):
    def call(*steps, by=None, title="Move house", **more):
        return (by or gateway.agent()).call("submit_plan", title=title, steps=list(steps), **more)

    return call


@pytest.fixture
def run(gateway, submit):
    """Submit, approve, and give the envelope once it rests."""

    def call(*steps, **more):
        plan = submit(*steps, **more)
        assert plan.status == "pending", plan
        gateway.approve(plan.id)
        return gateway.settled(plan.id)

    return call
