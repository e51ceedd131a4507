"""Every change of an operation's status: the row, its audit event and any outbox row, together."""

from typing import Any

from django.utils import timezone

from audit import chain, events

from . import rows, signals, states, turns
from .models import Operation, Reservation
from .states import Status


class Overtaken(Exception):
    """Someone else changed the operation, or took its lease, since it was read."""


def begin(operation: Operation, *, actor: str, announce: bool = True) -> None:
    """Save a new operation. One that is approved in the same breath need not be announced.

    Save its touches first, so that a queued one can join their lines.
    """
    assert operation.status in states.FIRST
    with chain.writing(operation.workspace, savepoint=False):
        if operation.status in states.ENDED:
            operation.finished_at = timezone.now()
        if operation.status == Status.QUEUED:
            operation.turn = turns.join(operation)
            if turns.must_wait(operation.pk, operation.turn):
                operation.due_at = None
        operation.save(force_insert=True)
        operation.payload.save(force_insert=True)
        record(operation, "operation.filed", actor=actor)
        if announce:
            signals.transitioned.send(Operation, operation=operation, previous=None)


def move(
    operation: Operation,
    to: Status,
    *,
    actor: str = "system",
    code: str = "",
    reason: str | None = None,
    payload: dict[str, Any] | None = None,
    audit: dict[str, Any] | None = None,
    **fields: Any,
) -> None:
    """`fields` go to the row, `payload` to its sealed parts, `audit` to the event."""
    previous, now = operation.status, timezone.now()
    if fields.get("maybe_sent", operation.maybe_sent) and to in states.STOPPED:
        # Those statuses all say "not run", which nobody can say any more.
        to, reason = Status.UNKNOWN, f"It was sent once, and not again: {reason}"
    if to not in (states.NEXT_OF_A_PLAN if operation.is_plan else states.NEXT).get(previous, ()):
        raise ValueError(f"An operation cannot go from {previous} to {to}.")
    changes: dict[str, Any] = {
        "status": to,
        "code": code,
        "reads": 0,
        "escalates_at": None,
        "due_at": now if to in states.NEEDS_WORKER else None,
        "finished_at": now if to in states.ENDED else None,
    }
    if to not in states.WORKING:
        changes |= {"lease": "", "lease_until": None}
    # A caller that goes on after an error here needs a savepoint of its own.
    with chain.writing(operation.workspace, savepoint=False):
        if to in states.NEEDS_WORKER and operation.turn is None:
            changes["turn"] = turns.join(operation)
            if to == Status.QUEUED and turns.must_wait(operation.pk, changes["turn"]):
                changes["due_at"] = None
        update(operation, payload={"reason": reason, **(payload or {})}, **{**changes, **fields})
        if to in states.ENDED:
            turns.leave(operation)
        if to in states.NOT_RUN:
            Reservation.objects.filter(operation=operation).delete()
        record(operation, "operation.moved", actor=actor, previous=previous, **(audit or {}))
        signals.transitioned.send(Operation, operation=operation, previous=previous)


def update(
    operation: Operation,
    *,
    payload: dict[str, Any] | None = None,
    untouched: bool = False,
    **fields: Any,
) -> None:
    """Write to the row, only if it is still as this process read it.

    `untouched` is for a row that was read with neither the lock nor a lease: it may have gone
    through other statuses and come back.
    """
    unchanged = ("status", "digest", "lease", *(["updated_at"] if untouched else []))
    fields["updated_at"] = timezone.now()
    with chain.writing(operation.workspace, savepoint=False):
        updated = rows.update(operation, fields, unchanged=unchanged)
        if updated and payload:
            for name, value in payload.items():
                setattr(operation.payload, name, value)
            columns = [f"{name}_sealed" for name in payload]
            rows.update(operation.payload, {c: getattr(operation.payload, c) for c in columns})
    # Outside the block, where it spoils no transaction of the caller's.
    if not updated:
        raise Overtaken(operation.pk)
    for name, value in fields.items():
        setattr(operation, name, value)


def record(operation: Operation, kind: str, **fields: Any) -> None:
    # A revocation must be recorded even for an operation whose content is damaged.
    request = operation.payload.readable("request") or {}
    matched = [verdict for verdict in operation.verdicts if verdict["matched"]]
    decision = "approve" if operation.demands else "allow"
    described = {
        "request_id": operation.request_id,
        "operation": operation.id,
        "operator": operation.operator_id,
        "agent": operation.agent,
        "token": operation.token_id or None,
        "target": operation.target or None,
        "tool": operation.tool,
        "class_": operation.klass,
        "resources": request.get("resources"),
        "decision": "deny" if operation.status == Status.DENIED else decision,
        "rules": [verdict["rule"] for verdict in matched],
        "status": str(operation.status),
        "code": operation.code or None,
        "digest": operation.digest,
        "revision": operation.revision,
        "standing": operation.standing_id,
        "related": operation.undo_of_id or operation.duplicate_of_id,
        "plan": operation.plan_id,
        "policy_version": operation.policy_version,
        "definition_hash": operation.definition_hash,
        "contract_hash": operation.contract_hash,
    }
    events.record(operation.workspace, kind, **{**described, **fields})
