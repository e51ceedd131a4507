"""A rule's `remind`: ask again, at that interval, while its demand is unmet."""

from datetime import timedelta

from django.utils import timezone

from approvals import quorum
from approvals.models import Operation
from approvals.states import Status
from audit import chain

from . import audience, routing
from .models import Reminder

BATCH = 200


def schedule(operation: Operation) -> None:
    if operation.revision > 1:
        Reminder.objects.filter(operation=operation).delete()
    Reminder.objects.bulk_create(
        Reminder(
            workspace=operation.workspace,
            operation=operation,
            rule=demand.rule,
            due_at=timezone.now() + timedelta(seconds=demand.remind),
        )
        for demand in quorum.load(operation.demands)
        if demand.remind
    )


def send_due() -> None:
    due = Reminder.objects.filter(due_at__lte=timezone.now())
    for pk, workspace in list(due.order_by("due_at").values_list("operation", "workspace")[:BATCH]):
        with chain.writing(workspace):
            # Read again under the lock, because another run may have been here.
            if reminders := list(due.filter(operation=pk)):
                _remind(Operation.objects.get(pk=pk), reminders)


def _remind(operation: Operation, reminders: list[Reminder]) -> None:
    intervals = {demand.rule: demand.remind for demand in quorum.load(operation.demands)}
    people: set[str] = set()
    for reminder in reminders:
        if operation.status == Status.PENDING and (seconds := intervals.get(reminder.rule)):
            people |= audience.awaited(operation, reminder.rule)
            reminder.due_at = timezone.now() + timedelta(seconds=seconds)
            reminder.save(update_fields=["due_at"])
        else:
            reminder.delete()
    if people:
        routing.about(operation, "reminder", lambda: people)
