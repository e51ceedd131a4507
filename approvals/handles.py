"""Handles: single-use, expiring, bound to operator, agent and digest."""

import hashlib
from collections.abc import Iterable

from django.db.models import QuerySet
from django.utils import timezone

from audit import digests

from . import transitions
from .models import Handle, Operation
from .states import Status


def text(operation: Operation) -> str:
    """Derived by key, so that it can be told to its owner again without being stored."""
    return "hdl_" + digests.keyed(operation.workspace, "handle", [operation.id, operation.digest])


def find(workspace: str, handle: str) -> Handle | None:
    return Handle.objects.filter(workspace=workspace, hash=_hashed(handle)).first()


def approve(operation: Operation, *, actor: str, approvers: Iterable[str]) -> None:
    """Approve and mint; unless the requester must release it, redeem at once."""
    now = timezone.now()
    expires_at, at_once = now + operation.handle_ttl, operation.release == "automatic"
    transitions.move(
        operation,
        Status.APPROVED,
        actor=actor,
        audit={"approvers": sorted(approvers)},
        decided_at=now,
        expires_at=expires_at,
    )
    Handle.objects.create(
        operation=operation,
        workspace=operation.workspace,
        hash=_hashed(text(operation)),
        operator_id=operation.operator_id,
        agent=operation.agent,
        digest=operation.digest,
        expires_at=expires_at,
        used_at=now if at_once else None,
    )
    if at_once:
        transitions.move(operation, Status.QUEUED)


def redeem(operation: Operation, *, actor: str) -> None:
    now = timezone.now()
    if not _bound(operation).filter(used_at=None, expires_at__gt=now).update(used_at=now):
        raise transitions.Overtaken(operation.pk)
    transitions.move(operation, Status.QUEUED, actor=actor, expires_at=now + operation.handle_ttl)


def was_redeemed(operation: Operation) -> bool:
    return _bound(operation).filter(used_at__isnull=False).exists()


def _bound(operation: Operation) -> QuerySet[Handle]:
    return Handle.objects.filter(
        operation=operation,
        operator=operation.operator_id,
        agent=operation.agent,
        digest=operation.digest,
    )


def _hashed(handle: str) -> str:
    return hashlib.sha256(handle.encode(errors="replace")).hexdigest()
