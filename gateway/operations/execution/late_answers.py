"""Listening on after a write's timeout. It holds the resource, and no worker thread."""

import asyncio
import concurrent.futures
import logging
from collections.abc import Callable
from datetime import timedelta

from django.utils import timezone

from approvals import transitions
from approvals.models import Operation
from approvals.states import Status
from audit import chain
from gateway.catalog.rulebook import Rulebook
from gateway.connectors import runtime
from gateway.connectors.base import NotSent, Result, TargetError
from gateway.operations.call.stored import Unmasked
from gateway.operations.process import database
from gateway.policy.refusals import Code

from . import answers
from .answers import Judged

logger = logging.getLogger(__name__)

SHORTEST, LONGEST = timedelta(seconds=30), timedelta(minutes=10)
# For recording an answer that comes at the last moment.
MARGIN = timedelta(seconds=5)
WITHOUT_ANSWER = (Status.UNKNOWN, Status.QUEUED)

# Not the database's threads: judging an answer may wait for the target.
_threads = concurrent.futures.ThreadPoolExecutor(2, thread_name_prefix="late-answers")
_listening: set[concurrent.futures.Future[None]] = set()


def patience(timeout: timedelta) -> timedelta:
    return min(max(4 * timeout, SHORTEST), LONGEST)


def listen(call: Unmasked, book: Rulebook, answer: "asyncio.Task[Result]", *, resent: bool) -> None:
    def use() -> None:
        try:
            with database.kept_connection():
                _use(call, book, answer.result, resent=resent)
        except Exception:  # Then reading, or a person, settles it.
            logger.exception("The late answer to %s could not be recorded", call.operation.id)

    async def wait() -> None:
        await asyncio.wait([answer])
        await asyncio.get_running_loop().run_in_executor(_threads, use)

    _listening.add(future := runtime.start(wait()))
    future.add_done_callback(_listening.discard)


def wait_for_all(timeout: float | None = None) -> None:
    """Before the process ends, which would cancel those calls."""
    concurrent.futures.wait(_listening.copy(), timeout)


def _use(call: Unmasked, book: Rulebook, outcome: Callable[[], Result], *, resent: bool) -> None:
    judged: Judged | None = None
    never_arrived = None
    try:
        judged = answers.judge(call, book, outcome(), resent=resent)
    except TargetError as error:
        never_arrived = str(error) if isinstance(error, NotSent) and not resent else None
    with chain.writing(call.operation.workspace):
        operation = Operation.objects.select_related("payload").get(pk=call.operation.pk)
        if operation.payload.request is None:
            return  # It was erased.
        # Once it was sent again with its key, only an "ok" to the earlier try says anything.
        ok = judged is not None and judged.to == Status.VERIFYING
        if operation.sends != call.operation.sends and not (
            ok and operation.status in WITHOUT_ANSWER
        ):
            return
        if operation.status != Status.UNKNOWN:
            _keep_the_reply(operation, judged)
        elif never_arrived:
            code = Code.TARGET_UNAVAILABLE
            transitions.move(operation, Status.FAILED, code=code, reason=never_arrived)
        elif judged and judged.to != Status.UNKNOWN:
            # Without the lease of a worker that may be reading for it just now.
            answers.record(operation, judged, lease="", lease_until=None, listening_until=None)
        else:
            _keep_the_reply(operation, judged)
            transitions.update(operation, listening_until=None, due_at=timezone.now())


def _keep_the_reply(operation: Operation, judged: Judged | None) -> None:
    if judged and operation.status in (*WITHOUT_ANSWER, Status.VERIFIED, Status.UNVERIFIED):
        transitions.update(operation, payload=answers.as_payload(operation, judged.reply))
        outcome = "ok" if judged.to == Status.VERIFYING else "error"
        transitions.record(operation, "operation.answered", actor="system", outcome=outcome)
