"""An operation's envelope, after waiting a while for news."""

from approvals.models import Operation
from approvals.types import Json
from gateway.identity.callers import Caller
from gateway.operations.checks import visibility
from gateway.operations.process import database, outages, waiting
from gateway.operations.records import recording
from gateway.operations.reports import envelope
from gateway.policy.refusals import Code, Refusal
from gateway.vault.keyring import KeysMissing


async def follow(
    caller: Caller, operation: Operation, seconds: float, *, replayed: bool = False
) -> Json:
    # It is read afresh below. This copy, which may be megabytes, need not wait with us.
    operation._state.fields_cache.pop("payload", None)
    if seconds > 0 and operation.status in waiting.UNDER_WAY:
        await waiting.until_news(operation.id, seconds)
    return await database.run(_read, caller, operation.id, replayed)


async def follow_own(
    caller: Caller, operation: Operation, seconds: float, *, replayed: bool = False
) -> Json:
    """For a call that has set the operation going: whatever happens now, it was not refused."""
    try:
        return await follow(caller, operation, seconds, replayed=replayed)
    except Refusal as refusal:
        return envelope.out_of_sight(operation, refusal.code, refusal.reason)
    except (*database.UNAVAILABLE, KeysMissing) as error:
        outage = outages.behind(error) or outages.Outage.DATABASE_UNAVAILABLE
        return envelope.out_of_sight(operation, Code.UNAVAILABLE, outage.reason)


def _read(caller: Caller, operation_id: str, replayed: bool) -> Json:
    # Access may have ended during the wait.
    caller = recording.still_entitled(caller)
    return envelope.of(caller, visibility.find(caller, operation_id), replayed=replayed)
