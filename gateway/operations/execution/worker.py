"""A woken worker thread: take what is due, and do what its status calls for."""

import logging
import threading
from datetime import timedelta

from django.conf import settings
from django.utils import timezone
from opentelemetry import trace

from approvals import memory, transitions
from approvals.models import Operation
from approvals.states import Status
from gateway.operations.process import database, dispatch, heartbeats, request_id

from . import due, leases, plan_start, plan_turns, previewing, sending, verifying
from .shares import Shares, Target

logger = logging.getLogger(__name__)

WOKEN_AT_ONCE = 2
# An operation that raises an error must not keep the place at the head of the queue.
AFTER_AN_ERROR = timedelta(seconds=10)

# Once set, a thread finishes what it holds and takes no more.
stopping = threading.Event()

_lock = threading.Lock()
_shares = Shares(settings.WORKER_THREADS)
_in_hand: set[str] = set()


def drain() -> None:
    """Work until nothing is due that this process has room for."""
    while not stopping.is_set():
        with database.kept_connection():
            if (taken := _take_next()) is None:
                return
            operation_id, target, another = taken
            if another:
                dispatch.publish(another)
            try:
                _work(operation_id, target)
            except database.UNAVAILABLE:
                raise
            except Exception:
                logger.exception("%s could not be worked on", operation_id)
                still_due = Operation.objects.filter(pk=operation_id, due_at__isnull=False)
                still_due.update(due_at=timezone.now() + AFTER_AN_ERROR)


def work(operation_id: str) -> None:
    """One operation, if it is due and this process has room for it."""
    target = Operation.objects.filter(pk=operation_id).values_list("workspace", "target").first()
    with _lock:
        if target is None or operation_id in _in_hand or not _shares.has_room(target):
            return
        _in_hand.add(operation_id)
        _shares.take(target)
    _work(operation_id, target)


def _take_next() -> tuple[str, Target, str | None] | None:
    """An operation and its target, and another that a second thread could start."""
    with _lock:
        workspaces, targets = _shares.exhausted()
        found = due.oldest(
            WOKEN_AT_ONCE, not_workspaces=workspaces, not_targets=targets, not_ids=_in_hand
        )
        if not found or not _shares.has_room(found[0][1]):
            return None
        (operation_id, target), *others = found
        _in_hand.add(operation_id)
        _shares.take(target)
        return operation_id, target, next((pk for pk, t in others if _shares.has_room(t)), None)


def _work(operation_id: str, target: Target) -> None:
    """The caller has taken a share for it, which is given back here."""
    # Without the exception's own words, which may quote the call.
    span = trace.get_tracer(__name__).start_as_current_span(
        "work",
        attributes={"operation": operation_id},
        record_exception=False,
        set_status_on_exception=False,
    )
    try:
        with span:
            if (operation := leases.take(target[0], operation_id)) is not None:
                request_id.begin(operation.request_id)
                with leases.renewed(operation):
                    _advance(operation)
                heartbeats.note_progress("work")
    except transitions.Overtaken:
        logger.info("%s was changed by someone else meanwhile", operation_id)
    finally:
        with _lock:
            _in_hand.remove(operation_id)
            _shares.give_back(target)
        memory.collect_if_due()


def _advance(operation: Operation) -> None:
    if operation.is_plan:
        plan_start.start(operation)
    elif operation.status == Status.PLANNED:
        plan_turns.admit(operation)
    elif operation.status == Status.PENDING:
        previewing.retry(operation)
    elif operation.status == Status.UNKNOWN:
        verifying.settle(operation)
    elif operation.status == Status.QUEUED:
        sending.run(operation)
    if operation.status == Status.VERIFYING:
        verifying.verify(operation)
