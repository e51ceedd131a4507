"""The operations that want a worker now."""

from collections.abc import Collection

from django.db import connection
from django.utils import timezone

from approvals.states import Status

from .shares import Target

# A claim whose worker is gone is the sweep's to settle. Asked for every write, so plain SQL.
_DUE = """
    SELECT id, workspace, target FROM approvals_operation
    WHERE due_at <= %s AND (lease_until IS NULL OR lease_until <= %s) AND status <> %s
"""


def oldest(
    count: int,
    *,
    not_workspaces: Collection[str] = (),
    not_targets: Collection[Target] = (),
    not_ids: Collection[str] = (),
) -> list[tuple[str, Target]]:
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    query = (
        _DUE
        + " AND workspace <> %s" * len(not_workspaces)
        + " AND (workspace <> %s OR target <> %s)" * len(not_targets)
        + " AND id <> %s" * len(not_ids)
        + " ORDER BY due_at LIMIT %s"
    )
    names = [name for target in not_targets for name in target]
    values = [now, now, Status.EXECUTING.value, *not_workspaces, *names, *not_ids, count]
    with connection.cursor() as cursor:
        cursor.execute(query, values)
        return [(pk, (workspace, target)) for pk, workspace, target in cursor.fetchall()]
