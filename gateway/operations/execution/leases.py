"""Short, renewed leases: one worker at a time for an operation, and for a resource."""

import logging
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from approvals import states, transitions
from approvals.models import Operation, Touch
from approvals.states import Status
from audit import chain
from gateway.operations.checks import revalidation
from gateway.operations.process import database

logger = logging.getLogger(__name__)

_held: dict[str, tuple[str, str]] = {}  # lease: workspace, operation
_keeper_lock = threading.Lock()
_keeper: threading.Thread | None = None


def take(workspace: str, operation_id: str) -> Operation | None:
    """The operation, if it wants a worker now and has none. A repeated message gets None."""
    with chain.writing(workspace):
        operation = Operation.objects.select_related("payload").get(pk=operation_id)
        now = timezone.now()
        if operation.lease_until and operation.lease_until > now:
            return None
        # A claim whose worker is gone is the sweep's to settle: it must never be sent from here.
        if operation.status == Status.EXECUTING or not operation.due_at or operation.due_at > now:
            return None
        if revalidation.stop_if_void(operation):
            return None
        if operation.status == Status.QUEUED and _resource_is_busy(operation, now):
            return None
        transitions.update(operation, lease=secrets.token_hex(16), lease_until=_until())
    return operation


def still_held(operation: Operation) -> bool:
    """Once a lease has run out, another operation may have had the resource."""
    held = Operation.objects.filter(pk=operation.pk, lease=operation.lease)
    return held.filter(lease_until__gt=timezone.now()).exists()


def give_back(operation: Operation, *, retry_in: float | None, reason: str | None = None) -> None:
    """Leave it in its status after a fruitless read, for another try or for a person."""
    transitions.update(
        operation,
        payload={"reason": reason} if reason else None,
        lease="",
        lease_until=None,
        reads=operation.reads + 1,
        published_at=None,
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
            except database.UNAVAILABLE:
                logger.warning("The lease on %s could not be renewed", operation_id)


def _until() -> datetime:
    return timezone.now() + timedelta(seconds=settings.LEASE_SECONDS)


def _resource_is_busy(operation: Operation, now: datetime) -> bool:
    """A resource is held from the read before a write until the read after it."""
    holding = Q(status__in=states.WORKING) | Q(status=Status.QUEUED) & (
        Q(lease_until__gt=now) | Q(maybe_sent=True)
    )
    others = Operation.objects.filter(
        holding, workspace=operation.workspace, target=operation.target
    ).exclude(pk=operation.pk)
    # Mostly there are none, and the second query is slow to plan.
    if not others.exists():
        return False
    shared = Touch.objects.filter(
        operation=OuterRef("pk"),
        resource__in=list(operation.touches.values_list("resource", flat=True)),
    )
    return others.filter(Exists(shared)).exists()
