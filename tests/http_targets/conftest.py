import pytest

from .shop import Shop


@pytest.fixture
def shop():
    with Shop() as running:
        yield running
