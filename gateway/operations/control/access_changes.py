"""What a change of someone's roles or groups would do to waiting work."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db import transaction
from django.utils import timezone

from approvals import standing_status
from approvals.models import Operation, StandingApproval
from approvals.states import Status
from audit import chain
from gateway.identity.callers import Caller
from gateway.identity.models import Membership
from gateway.operations.checks import signed_rules, voters

from . import administration


@dataclass(frozen=True)
class Harm:
    stopped: list[Operation]
    stranded: list[Operation]  # go on waiting, for approvers that there are too few of
    standing: list[StandingApproval]  # that end

    @property
    def ids(self) -> set[str]:
        return {each.pk for rows in (self.stopped, self.stranded, self.standing) for each in rows}


def preview(
    admin: Caller, member: Membership, *, roles: Iterable[str], groups: Iterable[str]
) -> Harm:
    """The change is made, and rolled back."""
    workspace = admin.workspace
    operations = Operation.objects.filter(workspace=workspace).select_related("operator")
    standing = standing_status.live(workspace).filter(until__gt=timezone.now())
    with chain.writing(workspace):
        stranded_before = _stranded(workspace)
        with transaction.atomic(), signed_rules.previewing():
            stopped = administration.set_access(admin, member, roles=roles, groups=groups)
            stranded = _stranded(workspace) - stranded_before
            still_standing = list(standing.values_list("pk", flat=True))
            transaction.set_rollback(True)
        return Harm(
            stopped=list(operations.filter(pk__in=[each.pk for each in stopped])),
            stranded=list(operations.filter(pk__in=stranded)),
            standing=list(standing.exclude(pk__in=still_standing)),
        )


def _stranded(workspace: str) -> set[str]:
    return voters.lacking(
        list(Operation.objects.filter(workspace=workspace, status=Status.PENDING))
    )
