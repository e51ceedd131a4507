import pytest

from tests.http_targets.described import Described

from .notes import Notes


@pytest.fixture
def notes():
    running = Notes()
    running.start()
    yield running
    running.stop()


@pytest.fixture
def api():
    with Described() as running:
        yield running
