"""An operator's agents as they know them: one connection, however often its client consented.

A later consent leaves the earlier token alone. It may be in use on another device, and the
requests that it filed would end with it.
"""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q

from gateway.config.fields import CLASSES
from gateway.identity import tokens
from gateway.identity.callers import Caller
from gateway.identity.models import Agent, Membership, Token
from gateway.operations.records import recording

from . import revocation
from .revocation import Effect


@dataclass(frozen=True)
class Connected:
    """Reads like its newest token, with what all of them add up to."""

    tokens: list[Token]  # the newest last

    @property
    def id(self) -> str:
        return self.tokens[-1].id

    @property
    def agent(self) -> Agent:
        return self.tokens[-1].agent

    @property
    def kind(self) -> str:
        return self.tokens[-1].kind

    @property
    def name(self) -> str:
        return ", ".join(dict.fromkeys(token.name for token in self.tokens))

    @property
    def classes(self) -> list[str]:
        return [name for name in CLASSES if any(name in token.classes for token in self.tokens)]

    @property
    def signed_out(self) -> bool:
        """After a refresh token was reused, a consent stays only for its waiting requests."""
        usable = Token.objects.filter(connection__reused_at=None)
        return (
            self.kind == "oauth" and not usable.filter(pk__in=[t.id for t in self.tokens]).exists()
        )

    @property
    def last_used_at(self) -> datetime | None:
        return max(filter(None, (token.last_used_at for token in self.tokens)), default=None)

    @property
    def expires_at(self) -> datetime | None:
        return max(filter(None, (token.expires_at for token in self.tokens)), default=None)


def of(member: Membership) -> list[Connected]:
    live = tokens.in_force(member.workspace_id).filter(membership=member)
    grouped: dict[tuple[int, str], list[Token]] = {}
    for token in live.order_by("agent__name", "created_at"):
        apart = "" if token.kind == "oauth" else token.id
        grouped.setdefault((token.agent_id, apart), []).append(token)
    return [Connected(each) for each in grouped.values()]


def holding(token: Token) -> Connected:
    """Also for a token that has ended since its row was shown."""
    for connected in of(token.membership):
        same_agent = connected.kind == token.kind == "oauth" and connected.agent == token.agent
        if same_agent or connected.id == token.id:
            return connected
    return Connected([token])


def other_ways_in(ending: list[Token]) -> list[Token]:
    """Tokens of the same operator with which that agent, or that client, goes on working."""
    clients = Token.objects.filter(pk__in=[token.pk for token in ending], kind="oauth")
    related = Q(agent=ending[0].agent_id) | Q(
        connection__application__in=clients.values("connection__application")
    )
    live = tokens.in_force(ending[0].workspace_id).filter(membership=ending[0].membership_id)
    return list(live.filter(related).exclude(pk__in=[token.pk for token in ending]))


def at_stake(connected: Connected) -> Effect:
    return _sum([revocation.at_stake(token) for token in connected.tokens])


def disconnect(operator: Caller, token: Token) -> Effect:
    with recording.acting(operator, "revoke"):
        return _sum(
            [
                revocation.revoke(operator.workspace, "token", each.id, actor=operator.user_id)
                for each in holding(token).tokens
            ]
        )


def _sum(effects: list[Effect]) -> Effect:
    return Effect(
        name=effects[-1].name,
        changed=any(effect.changed for effect in effects),
        tokens=[token for effect in effects for token in effect.tokens],
        stopped=[operation for effect in effects for operation in effect.stopped],
        votes=0,
        already_sent=[operation for effect in effects for operation in effect.already_sent],
    )
