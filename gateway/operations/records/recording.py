"""Audit events for calls and requests that file or move no operation."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from approvals import ids
from approvals.types import Json
from audit import chain, events
from gateway.identity import credentials
from gateway.identity.callers import Caller
from gateway.operations.call.incoming import asked_by
from gateway.policy.refusals import Code, Refusal

from . import journal, metrics, rate_limit, refusal_sampling


async def allowed(caller: Caller, fields: Json) -> None:
    await journal.write(events.draft(caller.workspace, "call", decision="allow", **fields))
    metrics.call(caller.workspace, fields.get("target"), _counted_as(fields))


async def refused(caller: Caller, refusal: Refusal, fields: Json) -> None:
    if refusal.recorded:
        return
    metrics.call(caller.workspace, fields.get("target"), "deny", refusal.code)
    if isinstance(refusal, rate_limit.TooFast):
        who = {"operator": caller.user_id, "agent": caller.agent, "token": caller.token_id}
        await refusal_sampling.record(caller.workspace, code=refusal.code, **who)
    else:
        await journal.write(_refusal(caller, refusal, fields))


def refused_now(caller: Caller, refusal: Refusal, **fields: Any) -> None:
    chain.append(caller.workspace, [_refusal(caller, refusal, {**asked_by(caller), **fields})])
    refusal.recorded = True


@contextmanager
def acting(caller: Caller, what: str, operation_id: str | None = None) -> Iterator[Caller]:
    """One transaction on a caller's behalf, with their authority read again under the lock.

    A Refusal is recorded, and does not roll back: an expiry found on the way stays found. So
    check first, and write afterwards.
    """
    with chain.writing(caller.workspace):
        try:
            yield still_entitled(caller)
            return
        except Refusal as error:
            refusal = error
            refused_now(caller, refusal, what=what, **named(operation_id))
    raise refusal


def still_entitled(caller: Caller) -> Caller:
    if (now := credentials.refreshed(caller)) is None:
        raise Refusal(Code.FORBIDDEN, "This access has ended.")
    return now


def named(operation_id: str | None) -> Json:
    """An id that a caller gave may be any text, which the audit must not hold."""
    return {"operation" if ids.is_operation(operation_id) else "attempted": operation_id}


def _counted_as(fields: Json) -> str:
    """A status check or a repeat allows nothing: its operation may have been rejected."""
    if fields.get("outcome") == "replayed":
        return "repeat"
    return "allow" if "target" in fields else "none"


def _refusal(caller: Caller, refusal: Refusal, fields: Json) -> events.Draft:
    fields = {**fields, "rules": refusal.rules or fields.get("rules")}
    return events.draft(caller.workspace, "refused", decision="deny", code=refusal.code, **fields)
