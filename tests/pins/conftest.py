import pytest

from .shifting import Shifting


@pytest.fixture
def server():
    running = Shifting()
    running.start()
    yield running
    running.stop()


@pytest.fixture
def notes(gateway, server):
    """The server, configured and pinned."""
    gateway.install(server.configuration())
    return server
