"""What is waiting for a person. These only choose what to list; deciding checks for itself."""

from django.db.models import Q, QuerySet
from django.utils import timezone

from approvals import states
from approvals.models import Operation
from approvals.states import Status
from gateway.identity.callers import Caller
from gateway.operations.checks import visibility
from gateway.operations.reports.awaiting import for_me as for_me

MOST_COUNTED = 99


def still_open(caller: Caller) -> QuerySet[Operation]:
    overdue = Q(status__in=(Status.PENDING, Status.APPROVED), expires_at__lte=timezone.now())
    return visibility.visible(caller).filter(status__in=states.OPEN).exclude(overdue)


def unknown(caller: Caller) -> QuerySet[Operation]:
    return visibility.visible(caller).filter(status=Status.UNKNOWN)


def by_id(few: QuerySet[Operation]) -> QuerySet[Operation]:
    """Find them by status, then sort. Left alone, SQLite walks the whole history in date order."""
    return Operation.objects.filter(pk__in=few.values("pk"))


def count(operations: QuerySet[Operation]) -> str:
    found = len(operations.values_list("pk")[: MOST_COUNTED + 1])
    return f"{MOST_COUNTED}+" if found > MOST_COUNTED else str(found or "")


def counts(caller: Caller) -> dict[str, str]:
    return {"inbox": count(for_me(caller)), "attention": count(unknown(caller))}
