import pytest

from tests.audit.receiver import Receiver
from tests.gate.conftest import agent, configure, pay, set_limit  # noqa: F401

from .support import KEY, Mailpit


@pytest.fixture(scope="module")
def _mailpit(tmp_path_factory):
    with Mailpit(tmp_path_factory.mktemp("mailpit")) as running:
        yield running


@pytest.fixture
def mailpit(_mailpit):
    _mailpit.empty()
    return _mailpit


@pytest.fixture
def receiver(gateway):
    """Slack's end and a webhook's, with their secrets set."""
    from gateway.operations.setup import secrets

    running = Receiver()
    secrets.store("default", "slack-url", f"{running.url}/slack/T0/B0/private", actor="host")
    secrets.store("default", "hook", KEY, actor="host")
    yield running
    running.close()
