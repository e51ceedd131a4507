"""What else an approver should know: the resource's recent past, and what is left to spend."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from approvals import bounds, states
from approvals.models import Operation, Touch
from approvals.states import Status
from gateway.catalog import rulebook
from gateway.identity.callers import Caller
from gateway.identity.models import Token
from gateway.operations.checks import visibility
from gateway.operations.intake.budgets import Balance, balances
from gateway.operations.upstream import observing

LOOKED_AT = 25
SHOWN = 5


@dataclass
class Context:
    operation: Operation
    recent: list[Operation] = field(default_factory=list)
    # One that already ran with the same tool, and the arguments in which it differs: one at most.
    near_identical: tuple[Operation, list[str]] | None = None
    # When a refresh token of the connection that asked was used twice, which a thief may have done.
    token_reused_at: datetime | None = None

    @cached_property
    def budgets(self) -> list[Balance]:
        return balances(self.operation, rulebook.current(self.operation.workspace))


def of(caller: Caller, operation: Operation) -> Context:
    return of_each(caller, [operation])[0]


def of_each(caller: Caller, operations: Sequence[Operation]) -> list[Context]:
    """In as many queries as one takes."""
    reused, related = tokens_reused(operations), _related(operations)
    contexts = [Context(each, token_reused_at=reused.get(each.token_id)) for each in operations]
    # Asked row by row: given the list and a workspace, SQLite would scan the workspace.
    visible = Exists(visibility.with_steps(caller).filter(pk=OuterRef("pk")))
    seen = Operation.objects.filter(visible, pk__in=set().union(*related.values()))
    seen = seen.exclude(status=Status.PLANNED)
    seen = seen.defer("payload__effect_sealed", "payload__prepared_sealed")
    # A few at a time, since each payload may be megabytes.
    for other in seen.select_related("payload").order_by("-created_at").iterator(LOOKED_AT):
        for context in contexts:
            siblings = other.plan_id and other.plan_id == context.operation.plan_id
            if other.id in related[context.operation.id] and not siblings:
                _note(context, other)
    return contexts


def tokens_reused(operations: Sequence[Operation]) -> dict[str, datetime | None]:
    """By the id of each token that asked, when its refresh token was used twice, if ever."""
    asked = Token.objects.filter(pk__in={operation.token_id for operation in operations})
    return dict(asked.values_list("pk", "connection__reused_at"))


def unknown_neighbours(operations: Sequence[Operation]) -> dict[str, list[str]]:
    """For each, the others on its resources whose outcome is unknown, whoever may see them."""
    resources = Touch.objects.filter(operation__in=operations).values("resource")
    shared = Touch.objects.filter(operation=OuterRef("pk"), resource__in=resources)
    unknown = Operation.objects.filter(workspace=operations[0].workspace, status=Status.UNKNOWN)
    if not (ids := list(unknown.filter(Exists(shared)).values_list("pk", flat=True))):
        return {}
    touched = _resources([*ids, *(operation.id for operation in operations)])
    own = {operation.id: set(touched[operation.id]) for operation in operations}
    return {
        pk: [other for other in ids if other != pk and not own[pk].isdisjoint(touched[other])]
        for pk in own
    }


def _resources(ids: list[str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for pk, resource in Touch.objects.filter(operation__in=ids).values_list(
        "operation", "resource"
    ):
        found[pk].append(resource)
    return found


def _related(operations: Sequence[Operation]) -> dict[str, set[str]]:
    """For each, the latest others on its first resources, and the same call where it ran."""
    touched = _resources([operation.id for operation in operations])
    parts: list[QuerySet[Any, tuple[str, str]]] = []
    for resource in {resource for each in touched.values() for resource in each[:SHOWN]}:
        latest = Touch.objects.filter(resource=resource).order_by("-id")[:LOOKED_AT]
        parts.append(Touch.objects.filter(pk__in=latest).values_list("resource", "operation"))
    # A call that names no resource can still have been made before.
    for fingerprint in {operation.fingerprint for operation in operations}:
        same = Operation.objects.filter(fingerprint=fingerprint, status__in=states.RAN)[:LOOKED_AT]
        parts.append(Operation.objects.filter(pk__in=same).values_list("fingerprint", "pk"))
    # A union, so that each part reads only its few rows of an index.
    found = defaultdict(set)
    for key, pk in parts[0].union(*parts[1:], all=True):
        found[key].add(pk)
    return {
        each.id: found[each.fingerprint].union(*(found[r] for r in touched[each.id][:SHOWN]))
        - {each.id}
        for each in operations
    }


def _note(context: Context, other: Operation) -> None:
    """Others come newest first."""
    operation = context.operation
    if len(context.recent) < SHOWN:
        context.recent.append(other)
    alike = other.status in states.RAN and other.tool == operation.tool
    if not (alike and operation.payload.request and other.payload.readable("request")):
        return
    mine, theirs = (bounds.fields(each.payload.request["asked"]) for each in (operation, other))
    differing = observing.differences(mine, theirs, ignoring=[])
    # With two arguments, the resource and a value, a change of one is simply another change.
    tolerated = 1 if len(mine) > 2 else 0
    closest = context.near_identical
    if len(differing) <= tolerated and (closest is None or len(differing) < len(closest[1])):
        context.near_identical = other, differing
