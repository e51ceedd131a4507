import pytest

from counterseal_client import Client, _requests
from tests.gate.conftest import agent, configure, pay  # noqa: F401

from .support import NO_TELEMETRY


@pytest.fixture(autouse=True)
def _no_telemetry(monkeypatch):
    for name, value in NO_TELEMETRY.items():
        monkeypatch.setenv(name, value)


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch):
    monkeypatch.setattr(_requests, "RETRY_SECONDS", (0.01, 0.01))


@pytest.fixture
def library(gateway):
    with Client(gateway.url, gateway.agent().token) as client:
        yield client
