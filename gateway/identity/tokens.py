"""Lending an operator's authority to an agent."""

import secrets
from collections.abc import Iterable
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from audit import chain, events
from gateway.config.fields import CLASSES

from .callers import BROWSER
from .credentials import STATIC_PREFIX, hashed
from .errors import Mistake, require_name
from .models import Agent, Membership, Token


def in_force(workspace: str) -> QuerySet[Token]:
    unrevoked = Token.objects.filter(workspace=workspace, revoked_at=None)
    live = unrevoked.exclude(expires_at__lte=timezone.now())
    return live.select_related("agent", "membership__user")


def issue(
    member: Membership,
    agent: str,
    *,
    classes: Iterable[str] = ("read",),
    name: str = "",
    lifetime: timedelta = timedelta(days=30),
    actor: str,
) -> tuple[Token, str]:
    """A static token and its text, which is not stored."""
    text = STATIC_PREFIX + secrets.token_urlsafe(32)
    token = lend(
        member, agent, classes=classes, name=name, lifetime=lifetime, actor=actor, hash=hashed(text)
    )
    return token, text


def lend(
    member: Membership,
    agent: str,
    *,
    classes: Iterable[str],
    name: str = "",
    lifetime: timedelta | None = None,
    kind: str = "static",
    hash: str | None = None,
    actor: str,
) -> Token:
    workspace, wanted = member.workspace_id, set(classes)
    if require_name(agent, "Agent") == BROWSER:
        raise Mistake(f"The name {BROWSER!r} is kept for what people file on a page.")
    if unknown := wanted - set(CLASSES):
        raise Mistake(f"{min(unknown)!r} is not a class; there are {', '.join(CLASSES)}.")
    if len(name) > 128 or not name.isprintable():
        raise Mistake("A token's name is at most 128 printable characters.")
    with chain.writing(workspace):
        member.refresh_from_db(fields=["revoked_at"])
        row, _ = Agent.objects.get_or_create(workspace_id=workspace, name=agent)
        if member.revoked_at or row.revoked_at:
            who = f"The agent {agent}" if row.revoked_at else member.user.username
            raise Mistake(f"{who} is revoked. An admin can restore access.")
        token = Token.objects.create(
            workspace_id=workspace,
            membership=member,
            agent=row,
            name=name or f"{member.user.username}-{agent}"[:128],
            kind=kind,
            hash=hash,
            classes=[klass for klass in CLASSES if klass in wanted],
            expires_at=None if lifetime is None else timezone.now() + lifetime,
        )
        events.record(
            workspace,
            "token.issued",
            actor=actor,
            operator=member.user_id,
            agent=agent,
            token=token.id,
            classes=token.classes,
            what=kind,
        )
    return token
