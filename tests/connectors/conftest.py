import pytest

from gateway.connectors import pool
from gateway.connectors.base import ON_LIST_CHANGED

from .support import Scripted


@pytest.fixture(autouse=True)
def without_the_gateways_listeners():
    """Once an earlier test has imported the gateway, they would reach for its database."""
    listeners = ON_LIST_CHANGED.copy()
    ON_LIST_CHANGED.clear()
    yield
    ON_LIST_CHANGED.extend(listeners)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
async def closing(anyio_backend):
    yield
    await pool.close_all()


@pytest.fixture
async def server(closing):
    server = await Scripted().start()
    yield server
    await server.stop()
