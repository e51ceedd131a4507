"""Ending access, and giving it back. It holds from the next call, in every process."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from approvals import plans, states
from approvals.models import Decision, Delegation, Operation, StandingVote
from approvals.states import Status
from audit import chain, events
from gateway.catalog.models import TargetState
from gateway.identity.errors import Mistake
from gateway.identity.models import Agent, Membership, Token, Workspace
from gateway.identity.signals import access_revoked
from gateway.operations.accounts import ending
from gateway.operations.checks import revalidation

from . import revocable

SENT = states.WORKING | {Status.UNKNOWN}
# What was waiting when an admin looked may have run to its end before they clicked.
JUST_NOW = timedelta(minutes=10)


@dataclass(frozen=True)
class Effect:
    name: str  # the subject's own: a username as it is spelt, a token's id
    changed: bool  # false if it was revoked already
    tokens: list[Token]  # that stop working
    stopped: list[Operation]
    votes: int  # approvals that no longer count
    already_sent: list[Operation]  # too late for these


def preview(workspace: str, kind: str, name: str = "") -> Effect:
    """What `revoke` would do now: it is done, and rolled back."""
    with chain.writing(workspace):
        effect = revoke(workspace, kind, name, actor="system")
        transaction.set_rollback(True)
    stopped = _operations(workspace, _among(effect.stopped))
    sent = _operations(workspace, _among(effect.already_sent))
    return replace(effect, stopped=stopped, already_sent=sent)


def at_stake(token: Token) -> Effect:
    """The preview for one token, without the write lock: any operator can ask for it at will."""
    workspace, its = token.workspace_id, Q(token_id=token.id)
    waiting = its & Q(status__in=states.WAITING)
    stopped = _operations(workspace, waiting & Q(maybe_sent=False))
    sent = _operations(workspace, its & _sent(timezone.now()) | waiting & Q(maybe_sent=True))
    return Effect(token.id, True, [token], stopped, 0, sent)


def revoke(workspace: str, kind: str, name: str = "", *, actor: str) -> Effect:
    with chain.writing(workspace):
        subject, now = revocable.find(workspace, kind, name), timezone.now()
        sent = subject.operations & _sent(now)
        if subject.revoked:
            return Effect(subject.name, False, [], [], 0, _operations(workspace, sent))
        unrevoked = Token.objects.filter(subject.tokens, workspace=workspace, revoked_at=None)
        tokens = list(unrevoked.select_related("agent", "membership__user").order_by("created_at"))
        unrevoked.update(revoked_at=now)
        subject.mark(now)
        votes = _void_votes(workspace, subject.user_id, now) if subject.user_id else 0
        Workspace.changed(workspace)
        events.record(workspace, "revoked", actor=actor, what=kind, **subject.audit)
        access_revoked.send(Token, token_ids=[t.id for t in tokens], user_id=subject.user_id)
        if subject.user_id:
            ending.end_those_of(workspace, subject.user_id, actor=actor)
        voided = revalidation.stop_all_void(workspace)
        # One that waited to be sent again has become `unknown`.
        sent |= _among(voided) & Q(status=Status.UNKNOWN)
        return Effect(
            name=subject.name,
            changed=True,
            tokens=[token for token in tokens if not _expired(token)],
            stopped=_operations(workspace, _among(voided) & Q(status=Status.REVOKED)),
            votes=votes,
            already_sent=_operations(workspace, sent),
        )


def restore(workspace: str, kind: str, name: str = "", *, actor: str) -> bool:
    """False if it was not revoked. Operations, votes and sign-ins do not come back."""
    with chain.writing(workspace):
        subject = revocable.find(workspace, kind, name, prefer_revoked=True)
        if not subject.revoked:
            return False
        if kind == "token" and (reason := why_not_restorable(Token.objects.get(pk=subject.name))):
            raise Mistake(reason)
        subject.mark(None)
        # A person's or an agent's tokens stay revoked: they may be the leak. A company token's
        # row holds no secret, and no new one could take its place.
        along = Token.objects.filter(subject.tokens, kind="jwt", revoked_at=subject.revoked_at)
        along.update(revoked_at=None)
        Workspace.changed(workspace)
        events.record(workspace, "restored", actor=actor, what=kind, **subject.audit)
    return True


def why_not_restorable(token: Token) -> str:
    if token.kind == "oauth":
        return "An OAuth connection cannot be restored. Its operator can connect the client again."
    if _expired(token):
        return "The token has expired. Its operator can create another."
    if token.membership.revoked_at:
        return f"Restore its operator, {token.membership.user.username}, first."
    if token.agent.revoked_at:
        return f"Restore its agent, {token.agent.name}, first."
    return ""


@dataclass(frozen=True)
class Revoked:
    kind: str
    name: str
    at: datetime | None  # not kept for a pause
    label: str = ""  # a token's name


def in_force(workspace: str) -> Iterator[Revoked]:
    """Everything that is revoked and could be restored."""
    if Workspace.objects.get(name=workspace).writes_paused:
        yield Revoked("writes", "", None)
    revoked = Q(workspace=workspace, revoked_at__isnull=False)
    for kind, rows in (
        (
            "operator",
            Membership.objects.filter(revoked).values_list("user__username", "revoked_at"),
        ),
        ("agent", Agent.objects.filter(revoked).values_list("name", "revoked_at")),
        ("target", TargetState.objects.filter(revoked).values_list("name", "revoked_at")),
    ):
        yield from (Revoked(kind, name, at) for name, at in sorted(rows))
    tokens = Token.objects.filter(revoked).select_related("agent", "membership__user")
    for token in tokens.order_by("-revoked_at"):
        if not why_not_restorable(token):
            yield Revoked("token", token.id, token.revoked_at, token.name)


def _expired(token: Token) -> bool:
    return token.expires_at is not None and token.expires_at <= timezone.now()


def _sent(now: datetime) -> Q:
    return Q(status__in=SENT) | Q(status__in=states.RAN, finished_at__gt=now - JUST_NOW)


def _among(operations: list[Operation]) -> Q:
    return Q(pk__in=[operation.pk for operation in operations])


def _operations(workspace: str, which: Q) -> list[Operation]:
    found = Operation.objects.filter(which, workspace=workspace)
    return list(found.select_related("operator").order_by("-created_at"))


def _void_votes(workspace: str, user_id: str, now: datetime) -> int:
    theirs = Q(workspace=workspace, voided_at=None) & (
        Q(approver=user_id) | Q(on_behalf_of=user_id)
    )
    StandingVote.objects.filter(theirs).update(voided_at=now)
    involved = Q(delegator=user_id) | Q(delegate=user_id)
    Delegation.objects.filter(involved, workspace=workspace, ends_at__gt=now).update(ends_at=now)
    running_plans = Q(operation__target="", operation__status__in=plans.RUNNING)
    waiting = Decision.objects.filter(
        theirs, Q(operation__status__in=states.WAITING) | running_plans
    )
    return waiting.update(voided_at=now)
