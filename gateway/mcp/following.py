"""An operation's envelope, after waiting a while for news."""

from approvals.models import Operation
from gateway.identity.callers import Caller
from gateway.operations import access, database, envelope, recording, waiting
from gateway.operations.calls import Json


async def follow(
    caller: Caller, operation: Operation, seconds: float, *, replayed: bool = False
) -> Json:
    if seconds > 0 and operation.status in waiting.UNDER_WAY:
        await waiting.until_news(operation.id, seconds)
    return await database.run(_read, caller, operation.id, replayed)


def _read(caller: Caller, operation_id: str, replayed: bool) -> Json:
    # Access may have ended during the wait.
    caller = recording.still_entitled(caller)
    return envelope.of(caller, access.find(caller, operation_id), replayed=replayed)
