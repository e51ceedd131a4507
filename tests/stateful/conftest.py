import pytest

from .tabs import Tabs


@pytest.fixture
def tabs(tmp_path):
    (folder := tmp_path / "tabs").mkdir()
    yield (tabs := Tabs(folder))
    tabs.release()
    tabs.stop()
