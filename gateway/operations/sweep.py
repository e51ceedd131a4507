"""What makes a lost message or a dead worker harmless. Any number of sweeps may run at once."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from approvals import quorum, signals, states, transitions
from approvals.models import Operation
from approvals.states import Status
from audit import chain

from . import authority, dispatch, freezing
from .execution import sending

BATCH = 500
REPUBLISH_AFTER = timedelta(seconds=5)


def run() -> None:
    now, every = timezone.now(), Operation.objects.all()
    for operation in every.filter(status__in=states.WAITING, expires_at__lte=now)[:BATCH]:
        authority.expire_if_overdue(operation)
    _each(every.filter(status=Status.EXECUTING, lease_until__lte=now), _recover)
    _each(every.filter(escalates_at__lte=now), _escalate)
    _publish_what_is_due()


def _each(wanted: QuerySet[Operation], act: Callable[[Operation], None]) -> None:
    """Act on each that is still wanted once its workspace's lock is held."""
    for pk, workspace in wanted.values_list("pk", "workspace")[:BATCH]:
        with chain.writing(workspace):
            for operation in wanted.filter(pk=pk):
                act(operation)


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
        demands=[demand.as_json() for demand in demands],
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
    for pk, workspace in due.order_by("due_at").values_list("pk", "workspace")[:BATCH]:
        # Marked first: a worker that gives the operation back clears the mark again.
        with chain.writing(workspace):
            Operation.objects.filter(pk=pk).update(published_at=now)
        if not dispatch.publish(pk):
            return
