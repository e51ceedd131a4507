"""What is worth telling, and what ends push.

These run inside the change's transaction, and only write rows.
"""

from dataclasses import replace
from typing import Any

from django.http import HttpRequest

from approvals import quorum, states
from approvals.models import Operation
from approvals.states import Status
from gateway.vault.models import Connection

from . import audience, personal_mail, reminders, routing
from .push import devices, notes


def transitioned(operation: Operation, **_: Any) -> None:
    status = operation.status
    if operation.plan_id and status != Status.MISMATCH:
        return  # Its plan speaks for it.
    if status == Status.PENDING:
        reminders.schedule(operation)
        routing.about(operation, "request", lambda: audience.awaited(operation))
    elif status in (Status.MISMATCH, Status.UNKNOWN):
        routing.about(
            operation,
            str(status),
            lambda: audience.admins(operation.workspace) | {operation.operator_id},
        )
    elif status in states.ENDED or (status == Status.APPROVED and operation.release == "requester"):
        routing.about(operation, "outcome", lambda: {operation.operator_id})


def amended(operation: Operation, why: str, **_: Any) -> None:
    if why == "escalated":
        at_first = [replace(demand, escalated=False) for demand in quorum.load(operation.demands)]
        routing.about(
            operation,
            "escalated",
            lambda: audience.awaited(operation) - audience.seated(operation, at_first),
        )
    elif why == "edited":
        reminders.schedule(operation)
        routing.about(operation, "changed", lambda: audience.awaited(operation))
    elif voided := set(operation.decisions.values_list("approver", flat=True)):
        # A preview that came late voids the votes, and those who cast them think they are done.
        routing.about(operation, "changed", lambda: audience.awaited(operation) & voided)


def suspended(workspace: str, target: str, **_: Any) -> None:
    routing.about_target(workspace, target, lambda: audience.admins(workspace))


def reconnection_needed(connection: Connection, **_: Any) -> None:
    workspace = connection.workspace
    for person in [connection.owner] if connection.owner else sorted(audience.admins(workspace)):
        personal_mail.tell(workspace, person, "reconnect", connection.pk)
        notes.tell(person, "reconnect")


def signed_out(request: HttpRequest, **_: Any) -> None:
    devices.unpaused().filter(session_key=request.session.session_key or "").delete()


def revoked(user_id: str | None = None, **_: Any) -> None:
    """Like their sign-ins, which end in every workspace."""
    if user_id:
        devices.of(user_id).delete()


def takers_of_push(among: list[str], **_: Any) -> set[str]:
    return devices.owners(among)
