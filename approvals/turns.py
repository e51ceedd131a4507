"""One line for each resource: operations run in the order in which they became ready.

An operation joins the line of each of its resources when it is first queued, and leaves them all
once nothing of it can still be on its way. Call these with the workspace's write lock held; only a
"no" from `must_wait` holds without it. They run for every write, so they are plain SQL.
"""

from django.db import connection
from django.utils import timezone

from audit import chain

from . import signals
from .models import Operation
from .states import Status

_SET_TURN = "UPDATE approvals_touch SET turn = %s WHERE operation_id = %s"
_SOMEONE_AHEAD = """
    SELECT 1 FROM approvals_touch mine
    WHERE mine.operation_id = %s AND EXISTS (
        SELECT 1 FROM approvals_touch other WHERE other.resource = mine.resource AND other.turn < %s
    )
"""
_FIRST_IN_EACH_LINE = """
    SELECT (
        SELECT other.operation_id FROM approvals_touch other
        WHERE other.resource = mine.resource AND other.turn IS NOT NULL ORDER BY other.turn LIMIT 1
    ) FROM approvals_touch mine WHERE mine.operation_id = %s
"""


def join(operation: Operation) -> int:
    """Gives its turn: the audit's size, which rises with each change whatever the clock does."""
    turn = chain.head(operation.workspace)[0]
    with connection.cursor() as cursor:
        cursor.execute(_SET_TURN, [turn, operation.pk])
    return turn


def must_wait(operation_id: str, turn: int) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(_SOMEONE_AHEAD, [operation_id, turn])
        return cursor.fetchone() is not None


def leave(operation: Operation) -> None:
    """Whoever is now first in one of its lines becomes due. Leaving twice does nothing."""
    with connection.cursor() as cursor:
        cursor.execute(f"{_SET_TURN} AND turn IS NOT NULL", [None, operation.pk])
        if not cursor.rowcount:
            return
        cursor.execute(_FIRST_IN_EACH_LINE, [operation.pk])
        first = {pk for (pk,) in cursor.fetchall() if pk}
    now = timezone.now()
    for pk in first:
        waiting = Operation.objects.filter(pk=pk, status=Status.QUEUED, due_at=None)
        if waiting.update(due_at=now, updated_at=now):
            signals.turn_came.send(Operation, operation_id=pk)
