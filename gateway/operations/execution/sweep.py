"""What makes a lost message or a dead worker harmless. Any number of sweeps may run at once."""

import logging
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from approvals import quorum, signals, states, transitions
from approvals.models import Operation
from approvals.states import Status
from audit import chain
from gateway.operations.checks import revalidation
from gateway.operations.intake import freezing
from gateway.operations.process import database, dispatch

from . import due, sending

logger = logging.getLogger(__name__)
BATCH = 500
WOKEN_AT_ONCE = 4
# Hosts' clocks may differ by this much before one is taken to have been set back.
CLOCK_SLACK = timedelta(minutes=1)


def run() -> None:
    now, every = timezone.now(), Operation.objects.all()
    _each(every.filter(status=Status.EXECUTING, lease_until__lte=now), _recover)
    _each(
        every.filter(status__in=states.WAITING, expires_at__lte=now), revalidation.expire_if_overdue
    )
    _each(every.filter(escalates_at__lte=now), _escalate)
    ahead = now + CLOCK_SLACK
    _each(every.filter(due_at__gt=ahead, updated_at__gt=ahead), _follow_the_clock)
    _wake_workers()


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


def _follow_the_clock(operation: Operation) -> None:
    """It was last changed before the clock was set back, so its times lie too far ahead."""
    now = timezone.now()
    lease_until = operation.lease_until and now + timedelta(seconds=settings.LEASE_SECONDS)
    ahead = operation.updated_at - now
    transitions.update(
        operation,
        due_at=operation.due_at and operation.due_at - ahead,
        lease_until=lease_until,
        listening_until=operation.listening_until and operation.listening_until - ahead,
    )


def _wake_workers() -> None:
    """A few are enough: a woken thread takes all that is due, and wakes others to help."""
    for operation_id, _ in due.oldest(WOKEN_AT_ONCE):
        if not dispatch.publish(operation_id):
            return
