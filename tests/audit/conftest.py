import pytest

from tests.support.bank import SECRETS

from .receiver import Receiver


@pytest.fixture
def installed(gateway, bank):
    """The gateway in front of the bank. A payment's recipient is sensitive."""
    configuration = bank.configuration()
    configuration["targets"]["bank"]["tools"]["send_payment"]["sensitive"] = ["to"]
    configuration["targets"]["bank"]["tools"]["set_limit"]["editable"] = ["limit"]
    gateway.install(configuration, SECRETS)
    gateway.configuration = configuration
    return gateway


@pytest.fixture
def receiver():
    running = Receiver()
    yield running
    running.close()
