"""The gate's first step, from async code."""

from gateway.identity import credentials
from gateway.identity.callers import Caller

from . import database


async def caller(bearer: str) -> Caller | None:
    return await database.run(credentials.authenticate, bearer)
