"""What waits for one person. It only chooses what to list; deciding checks for itself."""

from django.db.models import Exists, OuterRef, Q, QuerySet, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from approvals.models import Decision, Operation
from approvals.states import Status
from gateway.identity.callers import Caller
from gateway.operations.checks import visibility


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
