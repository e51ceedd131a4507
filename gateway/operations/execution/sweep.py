"""What makes a lost message or a dead worker harmless. Any number of sweeps may run at once."""

import logging
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from approvals import quorum, signals, states, transitions
from approvals.models import Operation
from approvals.states import Status
from audit import chain
from gateway.operations.checks import revalidation
from gateway.operations.intake import freezing
from gateway.operations.process import database, dispatch

from . import sending

logger = logging.getLogger(__name__)
BATCH = 500
REPUBLISH_AFTER = timedelta(seconds=5)


def run() -> None:
    now, every = timezone.now(), Operation.objects.all()
    _each(every.filter(status=Status.EXECUTING, lease_until__lte=now), _recover)
    _each(
        every.filter(status__in=states.WAITING, expires_at__lte=now), revalidation.expire_if_overdue
    )
    _each(every.filter(escalates_at__lte=now), _escalate)
    _publish_what_is_due()


def _each(wanted: QuerySet[Operation], act: Callable[[Operation], object]) -> None:
    """Act on each that is still wanted once its workspace's lock is held."""
    for pk, workspace in wanted.values_list("pk", "workspace")[:BATCH]:
        try:
            with chain.writing(workspace):
                for operation in wanted.filter(pk=pk):
                    act(operation)
        except database.UNAVAILABLE:
            raise
        except Exception:  # One damaged row must not end recovery for all the others.
            logger.exception("The sweep could not deal with %s", pk)


def _recover(operation: Operation) -> None:
    sending.lost(operation, "The worker stopped while the call was on its way.")


def _escalate(operation: Operation) -> None:
    age = (timezone.now() - operation.created_at).total_seconds()
    demands = [
        replace(demand, escalated=bool(demand.escalate_after and demand.escalate_after <= age))
        for demand in quorum.load(operation.demands)
    ]
    transitions.update(
        operation,
        demands=quorum.dump(demands),
        audience=quorum.audience(demands),
        escalates_at=freezing.next_escalation(operation, demands),
    )
    transitions.record(operation, "operation.escalated", actor="system")
    signals.amended.send(Operation, operation=operation, why="escalated")


def _publish_what_is_due() -> None:
    now = timezone.now()
    due = Operation.objects.filter(
        Q(lease_until=None) | Q(lease_until__lte=now),
        Q(published_at=None) | Q(published_at__lte=now - REPUBLISH_AFTER),
        due_at__lte=now,
    )
    batch = list(due.order_by("due_at").values_list("pk", "workspace")[:BATCH])
    ids = [pk for pk, _ in batch]
    # Marked first: a worker that gives the operation back clears the mark again.
    for workspace in {workspace for _, workspace in batch}:
        with chain.writing(workspace):
            due.filter(workspace=workspace, pk__in=ids).update(published_at=now)
    for pk in ids:
        if not dispatch.publish(pk):
            return
