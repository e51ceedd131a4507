"""Which operations' content is erased, and when."""

from collections.abc import Iterable

from django.db.models import Q, QuerySet
from django.utils import timezone

from approvals import erasure, standing_status, states
from approvals.models import Operation
from audit import digests
from audit.search import Search
from gateway.catalog import rulebook
from gateway.identity.errors import Mistake

# Between batches the workspace's write lock is free.
BATCH = 200


def sweep(workspace: str) -> int:
    cutoff = timezone.now() - rulebook.current(workspace).document.audit.retention
    # A standing approval is shown, and endorsed, by the operation that it was proposed on.
    in_use = standing_status.live(workspace).filter(until__gt=timezone.now()).values("origin")
    old = Operation.objects.filter(
        workspace=workspace, created_at__lt=cutoff, finished_at__lt=cutoff, payload__erased_at=None
    )
    ids = old.filter(plan=None).exclude(pk__in=in_use).values_list("pk", flat=True)[: 100 * BATCH]
    return erase(workspace, ids, actor="system", what="retention")


def erase(workspace: str, ids: Iterable[str], *, actor: str, what: str) -> int:
    return sum(erasure.erase(workspace, batch, actor=actor, what=what) for batch in _batches(ids))


def require_ended(ids: Iterable[str]) -> None:
    for batch in _batches(ids):
        with_plans = Operation.objects.filter(Q(pk__in=batch) | Q(pk__in=batch.values("plan")))
        if operation := with_plans.exclude(status__in=states.ENDED).first():
            raise Mistake(
                f"Nothing was erased: {operation.id} is {operation.status}. "
                "It must end first, or be settled if its outcome is unknown."
            )


def on_resource(workspace: str, resource: str) -> list[str]:
    """On any target, and in any of their edits."""
    search = Search(resource=digests.keyed(workspace, "resource", resource), kind="operation")
    return sorted(set(search.events(workspace).values_list("operation", flat=True)))


def _batches(ids: Iterable[str]) -> list[QuerySet[Operation]]:
    every = list(ids)
    starts = range(0, len(every), BATCH)
    return [Operation.objects.filter(pk__in=every[start : start + BATCH]) for start in starts]
