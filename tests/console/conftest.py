import pytest

from tests.support.bank import SECRETS

from .helpers import policy


@pytest.fixture
def installed(gateway, bank):
    gateway.install(policy(bank), SECRETS)


@pytest.fixture
def admin(gateway):
    return gateway.client("admin")
