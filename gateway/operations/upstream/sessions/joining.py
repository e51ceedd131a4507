"""At the gate: which session a call belongs to, and telling an agent that its last one is lost."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from approvals import states
from approvals.models import Operation
from approvals.types import Json
from gateway.catalog import rulebook
from gateway.catalog.rulebook import Rulebook
from gateway.connectors.base import SessionLost, TargetError
from gateway.operations.call.incoming import Call, stored_requester
from gateway.operations.checks import lost_sessions
from gateway.operations.models import TargetSession
from gateway.operations.process import database
from gateway.policy.refusals import Code, Refusal

from . import rows

if TYPE_CHECKING:
    from .connector import SessionConnector

# While an agent waits for its answer.
PATIENCE_SECONDS = 5


async def join(call: Call) -> None:
    """Ties the call to its session, for good. Raises Refusal."""
    target = call.tool.target
    if call.session or not call.tool.settings.stateful or not call.book.targets[target].open:
        return
    row = await database.run(_enter, call)
    # A read finds out by itself. A write might first wait for a person, and in vain.
    if row and row.holder and call.klass != "read":
        with suppress(TargetError):
            await connector_to(row.pk).ping()
        await refuse_if_lost(call)


async def refuse_if_lost(call: Call) -> None:
    if call.session:
        await database.run(_refuse_if_lost, call)


async def finds_a_loss(book: Rulebook, operation: Operation) -> bool:
    """Asks after the operation's sessions, since nobody may have noticed an end yet."""
    if not any(each.endpoint.settings.stateful for each in book.targets.values()):
        return False
    for row in await database.run(_held_for, operation):
        served, session = book.targets.get(row.target), connector_to(row.pk)
        # Only a request shows that a server has forgotten it. What has yet to run will make one.
        remote = served and served.endpoint.settings.url and operation.status in states.RAN
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                await (session.listing() if remote else session.ping())
        except SessionLost:
            return True
        except (TargetError, TimeoutError):
            continue  # In doubt, it lasts.
    return False


def _held_for(operation: Operation) -> list[TargetSession]:
    sessions = lost_sessions.sessions_of(operation)
    return list(TargetSession.objects.filter(pk__in=sessions).exclude(holder=None))


def state_under_its_key(call: Call) -> Json | None:
    """What was read for the operation that has this call's key, and that will answer it."""
    earlier = _keyed(call)
    return earlier.payload.readable("before") if earlier else None


def _keyed(call: Call) -> Operation | None:
    if not call.key:
        return None
    own = Operation.objects.filter(operator=call.caller.user_id, agent=call.caller.agent)
    return own.filter(key=call.key_digest).first()


def connector_to(session: str) -> "SessionConnector":
    # Only a process that calls a stateful target loads the listener and its client.
    from .connector import SessionConnector

    return SessionConnector(session)


def _enter(call: Call) -> TargetSession | None:
    caller = call.caller
    if undone := call.undo_of:
        if undone.operator_id != caller.user_id:
            reason = "It ran in another operator's session with the target. Only they can undo it."
            raise Refusal(Code.FORBIDDEN, reason)
        call.session = stored_requester(undone).session
        _refuse_if_lost(call)
        return rows.find(call.session)
    if earlier := _keyed(call):
        # The key's operation answers the call, and must not be hidden behind a refusal.
        call.session = stored_requester(earlier).session
        return None
    row = rows.find_or_open(call.book, call.tool.target, caller.user_id, caller.agent)
    if row is None:
        return None
    call.session = row.pk
    if row.ended:
        rows.forget(row.pk)
        raise _refusal(lost_sessions.in_words(row.ended))
    return row


def _refuse_if_lost(call: Call) -> None:
    if (lost := lost_sessions.loss(call.session, rulebook.current(call.book.workspace))) is None:
        return
    if call.undo_of:  # A person hears this, so the agent has yet to be told.
        raise Refusal(Code.SESSION_LOST, f"{lost} An undo cannot run in another session.")
    rows.forget(call.session)
    raise _refusal(lost)


def _refusal(lost: str) -> Refusal:
    # This call may be the retry of one that ran, which "not executed" must not seem to deny.
    then = "Earlier calls keep their outcomes. The next call starts a new session."
    return Refusal(Code.SESSION_LOST, f"{lost} {then}")
