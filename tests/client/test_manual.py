"""The manual's examples, against `counterseal serve`: ask for a refund, exit, and resume."""

import re
import subprocess
import sys

import pytest

from tests.support.programs import ROOT
from tests.support.stack import Stack
from tests.support.stripe import KEY, Stripe

from .support import NO_TELEMETRY

pytestmark = pytest.mark.extended

PAGE = (ROOT / "docs/python-client.md").read_text()
NAMES = ["plain", "pydantic_ai", "openai_agents", "langgraph"]
EXAMPLES = dict(zip(NAMES, re.findall(r"^```python\n(.*?)^```", PAGE, re.S | re.M), strict=True))
REFUND = [[["call_1", "stripe_create_refund", {"body": {"charge": "ch_order", "amount": 1250}}]]]


@pytest.fixture(scope="module")
def stripe():
    with Stripe() as running:
        yield running


@pytest.fixture(scope="module")
def stack(stripe, tmp_path_factory):
    grant = {
        "to": "group:staff",
        "target": "stripe",
        "classes": ["read", "operate"],
        "resources": ["*"],
    }
    config = {"version": 1, "targets": {"stripe": stripe.target()}, "grants": [grant]}
    with Stack(tmp_path_factory.mktemp("stack")) as running:
        running.install(config, {"key": KEY}).serve()
        yield running


@pytest.mark.parametrize("name", NAMES)
def test_an_agent_asks_for_a_refund_and_a_new_process_sees_it_verified(
    stack, stripe, name, tmp_path
):
    (tmp_path / "example.py").write_text(EXAMPLES[name])
    model = f"from tests.client.agents.{name} import scripted\nmodel = scripted({REFUND})\n"
    (tmp_path / "my_app.py").write_text(model)
    settings = {"COUNTERSEAL_URL": f"{stack.url}/mcp", "COUNTERSEAL_TOKEN": stack.token}
    options = {"env": stack.environment | settings | NO_TELEMETRY, "cwd": tmp_path, "text": True}
    before = stripe.refunded

    asked = subprocess.check_output([sys.executable, "example.py"], **options)
    [operation_id] = re.findall(rf"{stack.url}/operations/(\w+)/", asked)
    assert stripe.refunded == before

    stack.person().approve_on_the_page(operation_id)
    stack.agent().wait(operation_id, "verified")
    resumed = subprocess.check_output([sys.executable, "example.py"], **options)

    assert re.search(r'^verified|"status\\": \\"verified', resumed), resumed
    assert stripe.refunded == [*before, 1250]
