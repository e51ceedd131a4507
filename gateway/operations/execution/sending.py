"""Sending a write at most once: look, claim, send, and be honest about what is known."""

from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from approvals import transitions
from approvals.models import Operation
from approvals.states import Status
from approvals.types import Json
from audit import chain
from gateway.catalog import conversion, rulebook
from gateway.catalog.rulebook import Rulebook
from gateway.connectors import runtime
from gateway.connectors.base import (
    Ambiguous,
    NoToken,
    NotSent,
    Result,
    TargetError,
    Throttled,
    Unauthorized,
)
from gateway.connectors.rehearsals import Busy, Different
from gateway.operations.accounts import tokens
from gateway.operations.call.stored import Frozen, Unmasked
from gateway.operations.checks import accounts, revalidation
from gateway.operations.upstream import calling, observing, pinning, remedies
from gateway.operations.upstream.observing import Reading
from gateway.policy.refusals import Code, Refusal

from . import answers, attesting, backoff, guarded, late_answers, leases, staleness

MAX_SENDS = 5


def run(operation: Operation) -> None:
    call, book = Unmasked(operation), rulebook.current(operation.workspace)
    try:
        reading = runtime.run(_look(call, book))
    except (observing.Unreadable, Refusal, TargetError) as error:
        wait = backoff.heeding(error, operation.reads, longest=10)
        reason = f"Waiting for the target. {remedies.for_pages(error)}"
        leases.give_back(operation, retry_in=wait, reason=reason)
        return
    resent, attested = operation.maybe_sent, attesting.claims(operation, book)
    if staleness.stop_if_stale(call, book, reading) or not _claim(call, book, reading):
        return
    linger = late_answers.patience(book.document.targets[operation.target].timeout)
    try:
        reply = runtime.run(_send(call, book, reading, linger, attested))
    except Different as error:
        guarded.stop_as_stale(operation, error)
    except Throttled as error:
        _wait(operation, error, resent=resent)
    except (NotSent, Refusal) as error:
        if call.requester.account and isinstance(error, NoToken | Unauthorized):
            _wait(operation, error, resent=resent)
        else:
            _not_sent(operation, remedies.for_pages(error), resent=resent)
    except calling.Overdue as error:
        try:
            until = timezone.now() + linger + late_answers.MARGIN
            lost(operation, str(error), listening_until=until)
        finally:
            late_answers.listen(call, book, error.answer, resent=resent)
    except Ambiguous as error:
        lost(operation, str(error))
    else:
        answers.record(operation, answers.judge(call, book, reply, resent=resent))


def lost(operation: Operation, why: str, *, listening_until: datetime | None = None) -> None:
    """It was claimed, and no answer came: it may have run."""
    until = listening_until or operation.listening_until  # for the answer to an earlier try
    if operation.klass == "read":
        transitions.move(operation, Status.FAILED, code=Code.TARGET_UNAVAILABLE, reason=why)
    elif guarded.never_took_hold(operation):
        _not_sent(operation, why, resent=False)
    elif _may_be_sent_again(operation):
        _again(operation, why, maybe_sent=True, listening_until=until)
    else:
        transitions.move(
            operation, Status.UNKNOWN, code=Code.NO_ANSWER, reason=why, listening_until=until
        )


def _may_be_sent_again(operation: Operation) -> bool:
    keyed = operation.payload.readable("request") and Frozen(operation).contract.idempotency
    return bool(keyed) and operation.sends < MAX_SENDS


async def _look(call: Unmasked, book: Rulebook) -> Reading | None:
    operation, observe = call.operation, call.contract.observe
    calling.require_open(book, operation.target, writing=False)
    if (endpoint := book.targets[operation.target].endpoint).oauth:
        # Before the claim, even where nothing is read first.
        await tokens.token(
            endpoint.used_by(call.requester), endpoint.settings.timeout.total_seconds()
        )
    await pinning.trusted(book, operation.target, afresh=True, requester=call.requester)
    # Before a resend, the state may have moved by our own first try.
    if observe is None or operation.maybe_sent or operation.klass == "read":
        return None
    return await observing.take(
        book, operation.target, observe, call.scope(), requester=call.requester
    )


def _claim(call: Unmasked, book: Rulebook, reading: Reading | None) -> bool:
    """Every check again, and the claim committed, before anything is sent."""
    operation, found = call.operation, {}
    if reading:
        found = call.keeping(before=reading.unmasked)
    if reading and operation.preview != "read":
        expected = observing.shown_expectation(book, Frozen(operation), reading.state)
        found |= {"before": reading.state, "expected": expected}
    with chain.writing(operation.workspace):
        current = rulebook.current(operation.workspace)
        if revalidation.stop_if_void(operation, current):
            return False
        if not current.targets[operation.target].open or not leases.still_held(operation):
            leases.give_back(operation, retry_in=1)
            return False
        endpoint = current.targets[operation.target].endpoint
        if endpoint.oauth and (under := accounts.serving(endpoint, operation.operator_id)):
            kept = found.get("unmasked") or operation.payload.unmasked or {}
            found["unmasked"] = {**kept, "connection": under.pk}
        transitions.move(
            operation, Status.EXECUTING, payload=found, sends=operation.sends + 1, maybe_sent=True
        )
    return True


async def _send(
    call: Unmasked,
    book: Rulebook,
    reading: Reading | None,
    linger: timedelta,
    attested: Json | None,
) -> Result:
    operation, idempotency = call.operation, call.contract.idempotency
    tool = book.targets[operation.target].tools[operation.tool]
    if operation.klass == "read":
        reply = await calling.read(
            book, tool, call.arguments, resources=call.resources, requester=call.requester
        )
    elif call.rehearsal:
        reply = await guarded.send(call, book)
    else:
        headers = {"If-Match": reading.etag} if reading and reading.etag else {}
        if idempotency and idempotency.header:
            headers[idempotency.header] = operation.id
        seconds = linger.total_seconds()
        arguments = call.pinned(call.before) if call.contract.pin else call.arguments
        if arguments is None:
            raise NotSent("There is no state to which the call could be pinned.")
        if call.contract.pin:
            arguments = conversion.with_long_integers(tool.sent_checker, arguments)
        reply = await calling.write(
            book,
            tool,
            arguments,
            headers,
            linger=seconds,
            requester=call.requester,
            attested=attested,
        )
        if answers.holds(call, call.contract.retry_when, reply.unmasked or reply):
            raise Busy("It answered that it is not ready, and did nothing.")
    if reply.retry_after is not None:
        raise Throttled(reply.retry_after)
    return reply


def _wait(operation: Operation, error: TargetError, *, resent: bool) -> None:
    """It is tried until its deadline, and this try does not count."""
    now = timezone.now()
    waited = (now - (operation.decided_at or operation.created_at)).total_seconds()
    seconds = max(error.retry_after or min(waited / 2, 30), 1)
    transitions.move(
        operation,
        Status.QUEUED,
        reason=f"Waiting for the target. {error}",
        due_at=now + timedelta(seconds=seconds),
        sends=operation.sends - 1,
        maybe_sent=resent,
    )


def _not_sent(operation: Operation, why: str, *, resent: bool) -> None:
    if operation.sends < MAX_SENDS:
        _again(operation, why, maybe_sent=resent)
    elif resent:
        transitions.move(operation, Status.UNKNOWN, code=Code.NO_ANSWER, reason=why)
    else:
        transitions.move(
            operation, Status.FAILED, code=Code.TARGET_UNAVAILABLE, reason=why, maybe_sent=False
        )


def _again(operation: Operation, why: str, **fields: Any) -> None:
    due_at = timezone.now() + timedelta(seconds=backoff.after(operation.sends, longest=10))
    transitions.move(operation, Status.QUEUED, reason=why, due_at=due_at, **fields)
