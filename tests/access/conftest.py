import pytest

from .world import World


@pytest.fixture
def world(gateway, bank, settings):
    # However slow the machine, no sign-in grows old during a walk.
    settings.RECENT_SIGN_IN_SECONDS = 3600
    return World(gateway, bank)
