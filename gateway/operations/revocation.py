"""Ending access, and giving it back. It holds from the next call, in every process."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from approvals import states
from approvals.models import Decision, Delegation, Operation, StandingVote
from approvals.states import Status
from audit import chain, events
from gateway.catalog import rulebook
from gateway.catalog.models import TargetState
from gateway.identity import people
from gateway.identity.errors import Mistake
from gateway.identity.models import Agent, Membership, Token, Workspace
from gateway.identity.signals import access_revoked

from . import authority

# `writes` pauses all writes in the workspace, and has no name.
KINDS = ("operator", "agent", "token", "target", "writes")
SENT = states.WORKING | {Status.UNKNOWN}


@dataclass(frozen=True)
class Effect:
    tokens: list[Token]  # that stop working
    stopped: list[Operation]
    already_sent: list[Operation]  # too late for these: they go on to be verified


@dataclass(frozen=True)
class _Subject:
    audit: dict[str, str]
    mark: Callable[[datetime | None], object]
    tokens: Q
    operations: Q
    user_id: str | None = None


def preview(workspace: str, kind: str, name: str = "") -> Effect:
    """What `revoke` would do now: it is done, and rolled back."""
    with chain.writing(workspace):
        effect = revoke(workspace, kind, name, actor="system")
        transaction.set_rollback(True)
    stopped = Operation.objects.filter(pk__in=[operation.pk for operation in effect.stopped])
    return Effect(effect.tokens, list(stopped), effect.already_sent)


def revoke(workspace: str, kind: str, name: str = "", *, actor: str) -> Effect:
    with chain.writing(workspace):
        subject, now = _subject(workspace, kind, name), timezone.now()
        subject.mark(now)
        live = Token.objects.filter(subject.tokens, workspace=workspace, revoked_at=None)
        tokens = list(live.select_related("agent", "membership__user"))
        # The tokens stay revoked when the person or agent is restored: they may be the leak.
        live.update(revoked_at=now)
        if subject.user_id:
            _void_votes(workspace, subject.user_id, now)
        Workspace.changed(workspace)
        events.record(workspace, "revoked", actor=actor, what=kind, **subject.audit)
        access_revoked.send(Token, token_ids=[t.id for t in tokens], user_id=subject.user_id)
        voided = authority.stop_all_void(workspace)
        sent = Operation.objects.filter(subject.operations, workspace=workspace, status__in=SENT)
        return Effect(tokens, [op for op in voided if op.status not in SENT], list(sent))


def restore(workspace: str, kind: str, name: str = "", *, actor: str) -> None:
    """Revoked operations stay revoked."""
    with chain.writing(workspace):
        subject = _subject(workspace, kind, name, revoked=True)
        subject.mark(None)
        Workspace.changed(workspace)
        events.record(workspace, "restored", actor=actor, what=kind, **subject.audit)


def _subject(workspace: str, kind: str, name: str, *, revoked: bool = False) -> _Subject:
    nothing = Q(pk__in=[])
    if kind == "operator":
        member = people.find(workspace, name)
        mark, user = partial(_mark, Membership, member.pk), member.user_id
        return _Subject({"subject": user}, mark, Q(membership=member), Q(operator=user), user)
    if kind == "agent":
        if (agent := Agent.objects.filter(workspace=workspace, name=name).first()) is None:
            raise Mistake(f"No agent is named {name!r}.")
        mark = partial(_mark, Agent, agent.pk)
        return _Subject({"agent": name}, mark, Q(agent=agent), Q(agent=name))
    if kind == "token":
        token = _token(workspace, name, revoked)
        # Revoking marks it along with any other subject's tokens.
        mark = partial(_mark, Token, token.pk) if revoked else partial(_mark, Token, None)
        return _Subject({"token": token.id}, mark, Q(pk=token.id), Q(token_id=token.id))
    if kind == "target":
        if name not in rulebook.current(workspace).targets:
            raise Mistake(f"No target is named {name!r}.")
        state, _ = TargetState.objects.get_or_create(workspace=workspace, name=name)
        mark = partial(_mark, TargetState, state.pk)
        return _Subject({"target": name}, mark, nothing, Q(target=name))
    if kind == "writes":
        return _Subject({}, partial(_pause, workspace), nothing, ~Q(klass="read"))
    raise Mistake(f"{kind!r} cannot be revoked; there are {', '.join(KINDS)}.")


def _token(workspace: str, name: str, revoked: bool) -> Token:
    named = Token.objects.filter(Q(pk=name) | Q(name=name), workspace=workspace)
    found = list(named.filter(revoked_at__isnull=not revoked)) or list(named[:1])
    if not found:
        raise Mistake(f"No token has the name or id {name!r}.")
    if len(found) > 1:
        ids = ", ".join(token.id for token in found)
        raise Mistake(f"Several tokens are named {name!r}. Give one of their ids: {ids}.")
    return found[0]


def _mark(
    model: type[Membership | Agent | Token | TargetState], pk: object, when: datetime | None
) -> None:
    model.objects.filter(pk=pk).update(revoked_at=when)


def _pause(workspace: str, when: datetime | None) -> None:
    Workspace.objects.filter(name=workspace).update(writes_paused=when is not None)


def _void_votes(workspace: str, user_id: str, now: datetime) -> None:
    theirs = Q(workspace=workspace, voided_at=None) & (
        Q(approver=user_id) | Q(on_behalf_of=user_id)
    )
    Decision.objects.filter(theirs, operation__status__in=states.WAITING).update(voided_at=now)
    StandingVote.objects.filter(theirs).update(voided_at=now)
    involved = Q(delegator=user_id) | Q(delegate=user_id)
    Delegation.objects.filter(involved, workspace=workspace, ends_at__gt=now).update(ends_at=now)
