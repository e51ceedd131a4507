import pytest

from gateway.connectors import pool

from .support import Scripted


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
