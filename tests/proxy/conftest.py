import pytest

from .support import Showcase


@pytest.fixture
def showcase(tmp_path):
    return Showcase(tmp_path / "showcase.json")
