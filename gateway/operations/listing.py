"""A caller's operations, a page at a time."""

from django.db.models import Q

from approvals import ids
from approvals.states import Status
from gateway.identity.callers import Caller
from gateway.policy import values

from . import access, authority, envelope, review
from .calls import Json

PAGE = 50


def page(caller: Caller, *, status: str | None, cursor: str | None) -> Json:
    """Newest first. The cursor is the id of the last operation of the page before."""
    found = access.visible(caller).select_related("payload").order_by("-created_at", "-id")
    if status:
        if status not in Status.values:
            raise values.invalid(("status",), f"must be one of {', '.join(Status.values)}")
        found = found.filter(status=status)
    if cursor:
        last = (
            access.visible(caller).filter(pk=cursor).first() if ids.is_operation(cursor) else None
        )
        if last is None:
            raise values.invalid(("cursor",), "is not one that this list gave")
        found = found.filter(
            Q(created_at__lt=last.created_at) | Q(id__lt=last.id), created_at__lte=last.created_at
        )
    rows = list(found[: PAGE + 1])
    current = map(authority.expire_if_overdue, rows[:PAGE])
    return {
        "operations": [
            {
                **envelope.brief(operation),
                "reason": operation.payload.reason,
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
