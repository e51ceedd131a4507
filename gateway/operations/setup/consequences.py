"""What a change of targets would stop, for an admin to see first."""

from collections.abc import Callable
from dataclasses import dataclass

from django.db import transaction
from django.utils import timezone

from approvals import standing_status, states
from approvals.models import Operation, StandingApproval
from gateway.catalog import rulebook
from gateway.catalog.rulebook import Rulebook
from gateway.config import hostonly
from gateway.identity.callers import Caller
from gateway.operations.checks import signed_rules
from gateway.operations.control import administration, revocation
from gateway.operations.upstream import moves


@dataclass(frozen=True)
class Consequences:
    suspended: list[str]  # targets that are served now
    withdrawn: list[str]  # targets whose approval does not hold at their new address
    irrecoverable: list[str]  # targets whose settings only the host can put back
    stopped: list[Operation]
    standing: list[StandingApproval]  # that end
    unprovable: list[Operation]  # sent already, to where nothing will be read any more

    def __bool__(self) -> bool:
        return any(vars(self).values())


def preview(admin: Caller, change: Callable[[], object]) -> Consequences:
    """`change` is made, and rolled back. It must not call a target: the write lock is held."""
    workspace = admin.workspace
    operations = Operation.objects.filter(workspace=workspace).select_related("operator")
    waiting = operations.filter(status__in=states.WAITING)
    standing = standing_status.live(workspace).filter(until__gt=timezone.now())
    with administration.as_a("admin", admin, "config.applied"):
        before = rulebook.current(workspace)
        with transaction.atomic(), signed_rules.previewing():
            change()
            after = rulebook.current(workspace)
            left = [n for n in before.targets if moves.has_moved(after, n, since=before.version)]
            still_waiting = list(waiting.values_list("pk", flat=True))
            still_standing = list(standing.values_list("pk", flat=True))
            transaction.set_rollback(True)
        approved = [n for n in after.targets if n in before.targets and _is_pinned(before, n)]
        return Consequences(
            suspended=[n for n in approved if before.targets[n].open and not after.targets[n].open],
            withdrawn=[n for n in approved if not _is_pinned(after, n)],
            irrecoverable=hostonly.lost_targets(before.document, after.document),
            stopped=list(waiting.exclude(pk__in=still_waiting)),
            standing=list(standing.exclude(pk__in=still_standing)),
            unprovable=list(operations.filter(target__in=left, status__in=revocation.SENT)),
        )


def _is_pinned(book: Rulebook, target: str) -> bool:
    return bool(book.targets[target].state.pinned_hash)
