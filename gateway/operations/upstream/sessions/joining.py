"""At the gate: which session a call belongs to, and telling an agent that its last one is lost."""

from contextlib import suppress
from typing import TYPE_CHECKING

from approvals.models import Operation
from gateway.catalog import rulebook
from gateway.connectors.base import TargetError
from gateway.operations.call.incoming import Call, stored_requester
from gateway.operations.checks import lost_sessions
from gateway.operations.models import TargetSession
from gateway.operations.process import database
from gateway.policy.refusals import Code, Refusal

from . import rows

if TYPE_CHECKING:
    from .connector import SessionConnector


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
    if call.key:
        # The key's operation answers the call, and must not be hidden behind a refusal.
        keyed = Operation.objects.filter(
            key=call.key_digest, operator=caller.user_id, agent=caller.agent
        )
        if earlier := keyed.first():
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
    return Refusal(Code.SESSION_LOST, f"{lost} The next call starts a new session.")
