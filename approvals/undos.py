"""Whether an operation was undone. Its status still says how it ended; its undos say the rest."""

from collections.abc import Iterable

from django.db.models import Q

from . import states
from .models import Operation
from .states import Status

# An undo that was edited, or that ended in a mismatch, may not have put the earlier state back.
DONE = Q(status__in=(Status.VERIFIED, Status.UNVERIFIED), revision=1)
UNDER_WAY = Q(status__in=states.OPEN | {Status.UNKNOWN})


def done(operations: Iterable[Operation]) -> dict[str, Operation]:
    """The latest undo of each that was undone, by the id of what it undid. One query at most."""
    ran = [operation.pk for operation in operations if operation.status in states.RAN]
    if not ran:
        return {}
    found = Operation.objects.filter(DONE, undo_of__in=ran).select_related("operator")
    return {str(undo.undo_of_id): undo for undo in found.order_by("finished_at")}


def done_or_under_way(operation: Operation) -> Operation | None:
    """The undo that makes another one needless."""
    return operation.undos.filter(DONE | UNDER_WAY).order_by("created_at").last()
