from ipaddress import ip_network

import pytest

from tests.audit.receiver import Receiver
from tests.gate.conftest import agent, configure, pay, set_limit  # noqa: F401

from .support import Phone


@pytest.fixture
def service(settings):
    """A push service on loopback."""
    settings.PUSH_ALLOW = [ip_network("127.0.0.1/32")]
    running = Receiver()
    running.status = 201
    yield running
    running.close()


@pytest.fixture
def phone_of(gateway, service):
    return lambda name: Phone(service).turn_on(gateway.client(name))
