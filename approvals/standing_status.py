"""A standing approval's status and its audit event, together."""

from typing import Any

from django.db.models import QuerySet

from audit import events

from .models import StandingApproval


def live(workspace: str) -> QuerySet[StandingApproval]:
    every = StandingApproval.objects.filter(workspace=workspace).select_related("origin")
    return every.filter(status__in=("proposed", "active"))


def change(standing: StandingApproval, status: str, **fields: Any) -> None:
    standing.status = status
    standing.save(update_fields=["status"])
    record(standing, "standing.changed", **fields)


def record(standing: StandingApproval, kind: str, **fields: Any) -> None:
    events.record(
        standing.workspace,
        kind,
        standing=standing.id,
        what=standing.status,
        related=standing.origin_id,
        target=standing.origin.target,
        tool=standing.origin.tool,
        **fields,
    )
