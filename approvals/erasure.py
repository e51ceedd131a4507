"""Erase what operations said. That they happened, and who decided, stays in the audit."""

from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from audit import chain, events

from . import standing_status, states
from .models import Decision, Operation, Payload, StandingApproval

_EMPTY = {field.name: None for field in Payload._meta.fields if field.name.endswith("_sealed")}


def erase(workspace: str, operations: QuerySet[Operation], **who_and_why: Any) -> int:
    """Gives how many it erased. It leaves any that is open or unknown: those need their content."""
    ended = operations.filter(workspace=workspace, status__in=states.ENDED, payload__erased_at=None)
    with chain.writing(workspace):
        ids = _with_their_plans(ended)
        for standing in standing_status.live(workspace).filter(origin__in=ids):
            standing_status.change(standing, "revoked", actor=who_and_why["actor"])
        StandingApproval.objects.filter(origin__in=ids).update(terms_sealed=None)
        Decision.objects.filter(operation__in=ids).update(comment_sealed=None)
        Payload.objects.filter(operation__in=ids).update(erased_at=timezone.now(), **_EMPTY)
        chain.append(
            workspace,
            [events.draft(workspace, "operation.erased", operation=i, **who_and_why) for i in ids],
        )
    return len(ids)


def _with_their_plans(ended: QuerySet[Operation]) -> list[str]:
    """A plan goes whole: its title may tell what a step did, and later steps hold its results."""
    plan_ids = {plan or pk for pk, plan in ended.values_list("pk", "plan")}
    finished = Operation.objects.filter(pk__in=plan_ids, status__in=states.ENDED).values("pk")
    whole = Operation.objects.filter(
        Q(pk__in=finished) | Q(plan__in=finished), payload__erased_at=None
    )
    return list(whole.values_list("pk", flat=True))


def erase_words(operation: Operation, user_id: str, name: str, *, wrote_reason: bool) -> None:
    """Take a person's comments and name out of another's operation. No digest covers them."""
    with chain.writing(operation.workspace):
        operation.decisions.filter(approver=user_id).update(comment_sealed=None)
        payload = Payload.objects.get(operation=operation)
        if wrote_reason:
            payload.reason = None
            # A plan's reason quotes that of the step at which it stopped.
            Payload.objects.filter(operation=operation.plan_id).update(reason_sealed=None)
        if request := payload.request:
            edits = [{**e, "by": user_id} if e["by"] == name else e for e in request["edits"]]
            payload.request = {**request, "edits": edits}
        payload.save(update_fields=["reason_sealed", "request_sealed"])
