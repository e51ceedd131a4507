"""A caller's operations, a page at a time."""

from approvals import ids
from approvals.states import Status
from approvals.types import Json
from gateway.identity.callers import Caller
from gateway.operations.checks import revalidation, visibility
from gateway.policy import values

from . import envelope, keyset, review

PAGE = 50


def page(caller: Caller, *, status: str | None, cursor: str | None) -> Json:
    """Newest first. The cursor is the id of the last operation of the page before."""
    found = visibility.visible(caller).select_related("payload")
    if status:
        if status not in Status.values:
            raise values.invalid(("status",), f"must be one of {', '.join(Status.values)}")
        found = found.filter(status=status)
    rows = list(keyset.after(found, _position(caller, cursor) if cursor else None)[: PAGE + 1])
    current = list(map(revalidation.expire_if_overdue, rows[:PAGE]))
    more = envelope.beyond_status(current)
    return {
        "operations": [
            {
                **envelope.brief(operation),
                **more[operation.pk],
                "reason": operation.payload.readable("reason"),
                "target": operation.target,
                "tool": operation.tool,
                "summary": review.summary(caller, operation),
                "created_at": operation.created_at.isoformat(),
            }
            for operation in current
            if status in (None, "", operation.status)
        ],
        "next_cursor": rows[PAGE - 1].id if len(rows) > PAGE else None,
    }


def _position(caller: Caller, cursor: str) -> keyset.Position:
    visible = visibility.visible(caller)
    if not (ids.is_operation(cursor) and (last := visible.filter(pk=cursor).first())):
        raise values.invalid(("cursor",), "is not one that this list gave")
    return last.created_at, last.id
