"""Whether an operation was undone. Its status still says how it ended; its undos say the rest."""

from collections.abc import Iterable

from django.db.models import Exists, OuterRef, Q, QuerySet

from . import states
from .models import Operation
from .states import Status

# An undo that was edited, mismatched or is not finished, may not have put the earlier state back.
_RAN = Q(status__in=(Status.VERIFIED, Status.UNVERIFIED), revision=1) & ~Q(code="not_finished")
_UNDER_WAY = Q(status__in=states.OPEN | {Status.UNKNOWN, Status.PLANNED})


def done(operations: Iterable[Operation]) -> dict[str, Operation]:
    """The latest undo of each that is undone, by the id of what it undid.

    An undo that was undone in turn has put the change back, and does not count.
    """
    ran = [operation.pk for operation in operations if operation.status in states.RAN]
    if not ran:
        return {}
    latest_last = _of(ran, _RAN)
    taken_back = done(latest_last)
    return {str(undo.undo_of_id): undo for undo in latest_last if undo.pk not in taken_back}


def under_way(operations: Iterable[Operation]) -> set[str]:
    """The ids of those that have an undo which may yet run."""
    return {str(undo.undo_of_id) for undo in _of([each.pk for each in operations], _UNDER_WAY)}


def is_undone() -> Exists:
    """`done`, as a condition on a query of operations."""
    undos_of_undos = Operation.objects.filter(undo_of__in=_all().values("pk"))
    taken_back = done(_all().filter(pk__in=undos_of_undos.values("undo_of")))
    return Exists(Operation.objects.filter(_RAN, undo_of=OuterRef("pk")).exclude(pk__in=taken_back))


def in_effect(operation: Operation) -> Q:
    """Selects the undo by which it is undone now, if there is one."""
    return Q(pk__in=[undo.pk for undo in done([operation]).values()])


def done_or_under_way(operation: Operation) -> Operation | None:
    """The undo that makes another one needless."""
    return operation.undos.filter(in_effect(operation) | _UNDER_WAY).order_by("created_at").last()


def _of(operation_ids: list[str], condition: Q) -> list[Operation]:
    """Their undos that meet the condition, the latest last."""
    # With the condition in WHERE, SQLite reads the whole history through the index of statuses.
    found = Operation.objects.filter(undo_of__in=operation_ids).annotate(meets=condition)
    return [undo for undo in found.select_related("operator").order_by("finished_at") if undo.meets]


def _all() -> QuerySet[Operation]:
    # A range is read from the index, where "is not null" would read the whole history.
    return Operation.objects.filter(undo_of__gt="")
