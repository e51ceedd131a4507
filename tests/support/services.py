"""Fixtures for throw-away PostgreSQL and Redis."""

import pytest

from .servers import PostgreSQL, Redis


@pytest.fixture(scope="session")
def postgresql():
    """Shared: take a database with `create_database()`. A test that stops it starts it again."""
    with PostgreSQL() as server:
        yield server


@pytest.fixture
def redis_server():
    with Redis() as server:
        yield server
