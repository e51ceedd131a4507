"""What else an approver should know: the resource's recent past, and what is left to spend."""

from dataclasses import dataclass

from django.db.models import Exists, OuterRef

from approvals import bounds, states
from approvals.models import Operation, Touch
from gateway.catalog import rulebook
from gateway.identity.callers import Caller

from . import access, budgets, readings

LOOKED_AT = 25
SHOWN = 5


@dataclass(frozen=True)
class Context:
    recent: list[Operation]
    # One that already ran with the same tool, and the arguments in which it differs: one at most.
    near_identical: tuple[Operation, list[str]] | None
    budgets: list[budgets.Balance]


def of(caller: Caller, operation: Operation) -> Context:
    ids: set[str] = set()
    for resource in operation.touches.values_list("resource", flat=True)[:SHOWN]:
        latest = Touch.objects.filter(resource=resource).order_by("-id")
        ids.update(latest.values_list("operation", flat=True)[:LOOKED_AT])
    # A call that names no resource can still have been made before.
    same = Operation.objects.filter(fingerprint=operation.fingerprint, status__in=states.RAN)
    ids.update(same.values_list("pk", flat=True)[:LOOKED_AT])
    # Asked row by row: given the list and a workspace, SQLite would scan the workspace.
    visible = Exists(access.visible(caller).filter(pk=OuterRef("pk")))
    seen = Operation.objects.filter(visible, pk__in=ids - {operation.pk}).select_related("payload")
    recent = sorted(seen, key=lambda other: other.created_at, reverse=True)
    balances = budgets.balances(operation, rulebook.current(operation.workspace))
    return Context(recent[:SHOWN], _near_identical(operation, recent), balances)


def _near_identical(
    operation: Operation, others: list[Operation]
) -> tuple[Operation, list[str]] | None:
    if operation.payload.request is None:
        return None
    mine = bounds.fields(operation.payload.request["asked"])
    # With two arguments, the resource and a value, a change of one is simply another change.
    tolerated = 1 if len(mine) > 2 else 0
    found = [
        (other, readings.differences(mine, bounds.fields(request["asked"]), ignoring=[]))
        for other in others
        if other.status in states.RAN
        and other.tool == operation.tool
        and (request := other.payload.request)
    ]
    close = [(other, differing) for other, differing in found if len(differing) <= tolerated]
    return min(close, key=lambda pair: len(pair[1]), default=None)
