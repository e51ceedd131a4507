"""Short, renewed leases: one worker at a time for an operation."""

import logging
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.conf import settings
from django.db import connection
from django.utils import timezone

from approvals import rows, states, transitions, turns
from approvals.models import Operation
from approvals.states import Status
from audit import chain
from gateway.catalog import rulebook
from gateway.operations.checks import revalidation
from gateway.operations.process import database

logger = logging.getLogger(__name__)

_HELD = "SELECT 1 FROM approvals_operation WHERE id = %s AND lease = %s AND lease_until > %s"

_held: dict[str, tuple[str, str]] = {}  # lease: workspace, operation
_keeper_lock = threading.Lock()
_keeper: threading.Thread | None = None


def take(workspace: str, operation_id: str) -> Operation | None:
    """The operation, if it wants a worker now and has none. A repeated message gets None."""
    # Judged before the lock, for which every write waits. Then the row must not have changed.
    operation, now = rows.operation(operation_id), timezone.now()
    if operation.lease_until and operation.lease_until > now:
        return None
    # A claim whose worker is gone is the sweep's to settle: it must never be sent from here.
    if operation.status == Status.EXECUTING or not operation.due_at or operation.due_at > now:
        return None
    may_be_void = operation.status in states.WAITING and revalidation.objection(
        operation, rulebook.current(workspace)
    )
    # Nobody can join a line ahead of it, so only having to wait needs asking again.
    may_wait = operation.status == Status.QUEUED and (
        operation.turn is None or turns.must_wait(operation.pk, operation.turn)
    )
    with chain.writing(workspace):
        lease = secrets.token_hex(16)
        transitions.update(operation, untouched=True, lease=lease, lease_until=_until())
        if may_be_void and revalidation.stop_if_void(operation):
            return None
        if may_wait and _waits_for_its_turn(operation):
            transitions.update(operation, due_at=None, lease="", lease_until=None)
            return None
    return operation


def still_held(operation: Operation) -> bool:
    if operation.lease_until and operation.lease_until > timezone.now():
        return True  # even without a renewal
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    with connection.cursor() as cursor:
        cursor.execute(_HELD, [operation.pk, operation.lease, now])
        return cursor.fetchone() is not None


def give_back(operation: Operation, *, retry_in: float | None, reason: str | None = None) -> None:
    """Leave it in its status after a fruitless read, for another try or for a person."""
    transitions.update(
        operation,
        payload={"reason": reason} if reason else None,
        lease="",
        lease_until=None,
        reads=operation.reads + 1,
        due_at=None if retry_in is None else timezone.now() + timedelta(seconds=retry_in),
    )


@contextmanager
def renewed(operation: Operation) -> Iterator[None]:
    global _keeper
    lease = operation.lease
    _held[lease] = (operation.workspace, operation.id)
    with _keeper_lock:
        if _keeper is None:
            _keeper = threading.Thread(target=_keep, name="leases", daemon=True)
            _keeper.start()
    try:
        yield
    finally:
        del _held[lease]


def _keep() -> None:
    while True:
        time.sleep(settings.LEASE_SECONDS / 4)
        for lease, (workspace, operation_id) in _held.copy().items():
            try:
                with database.kept_connection(), chain.writing(workspace):
                    mine = Operation.objects.filter(pk=operation_id, lease=lease)
                    mine.filter(lease_until__gt=timezone.now()).update(lease_until=_until())
            except Exception as error:  # No other thread would renew any lease.
                why = type(error).__name__
                logger.warning("The lease on %s could not be renewed (%s)", operation_id, why)


def _until() -> datetime:
    return timezone.now() + timedelta(seconds=settings.LEASE_SECONDS)


def _waits_for_its_turn(operation: Operation) -> bool:
    """Being first in one line made it due, and it may have others."""
    turn = operation.turn
    if turn is None:  # queued by a process of the first release, during an upgrade
        transitions.update(operation, turn=(turn := turns.join(operation)))
    return turns.must_wait(operation.pk, turn)
