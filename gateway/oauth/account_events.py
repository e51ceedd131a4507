"""What happens to an account, told to the audit of each workspace that the person is in."""

from typing import Any

from django.db.models import F

from audit import chain, events
from gateway.identity.models import Membership, Workspace

from .models import FailedSignIns


def record(user_id: str, kind: str, *, actor: str | None = None, **fields: Any) -> None:
    for workspace in workspaces_of(user_id):
        events.record(workspace, kind, actor=actor or user_id, subject=user_id, **fields)


def failed(user_id: str | None) -> None:
    """The first failure is recorded at once. Those that follow are counted for `report_failed`.

    What was typed as a name is not kept: it is often a password.
    """
    known = workspaces_of(user_id) if user_id else []
    for workspace in known or Workspace.objects.filter(pk="default").values_list("pk", flat=True):
        with chain.writing(workspace):
            key = {"workspace_id": workspace, "subject": user_id if known else ""}
            if not FailedSignIns.objects.filter(**key).update(count=F("count") + 1):
                _report(FailedSignIns.objects.create(**key), 1)


def report_failed() -> None:
    for workspace in set(FailedSignIns.objects.values_list("workspace", flat=True)):
        with chain.writing(workspace):
            tallies = FailedSignIns.objects.filter(workspace=workspace)
            tallies.filter(count=0).delete()
            for tally in tallies:
                _report(tally, tally.count)
            tallies.update(count=0)


def workspaces_of(user_id: str) -> list[str]:
    # In order, because a caller may take their locks one after another.
    memberships = Membership.objects.filter(user=user_id).order_by("workspace")
    return list(memberships.values_list("workspace", flat=True))


def _report(tally: FailedSignIns, count: int) -> None:
    events.record(tally.workspace_id, "signin.failed", subject=tally.subject or None, count=count)
