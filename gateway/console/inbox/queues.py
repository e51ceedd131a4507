"""What is waiting for a person. These only choose what to list; deciding checks for itself."""

from django.db.models import Exists, OuterRef, Q, QuerySet, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from approvals import states
from approvals.models import Decision, Operation
from approvals.states import Status
from gateway.identity.callers import Caller
from gateway.operations.checks import visibility

MOST_COUNTED = 99


def for_me(caller: Caller) -> QuerySet[Operation]:
    """Requests that lack this person's vote, and their own that wait for them to press Run."""
    wanted = Q(status=Status.APPROVED, operator=caller.user_id)
    if "approver" in caller.roles:
        voted = Decision.objects.filter(
            operation=OuterRef("pk"),
            digest=OuterRef("digest"),
            approver=caller.user_id,
            voided_at=None,
        )
        asked_for_it = Q(operator=caller.user_id) | Q(authors_text__contains=caller.user_id)
        may_vote = ~asked_for_it | Q(demands_text__contains='"self_approval": true')
        wanted |= Q(
            visibility.addressed_to(caller), may_vote, ~Exists(voted), status=Status.PENDING
        )
    # As text, because SQLite cannot ask what a JSON list contains.
    return (
        visibility.visible(caller)
        .filter(status__in=(Status.PENDING, Status.APPROVED), expires_at__gt=timezone.now())
        .alias(authors_text=Cast("authors", TextField()), demands_text=Cast("demands", TextField()))
        .filter(wanted)
    )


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
