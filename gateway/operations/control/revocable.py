"""The five things that can be revoked, and what belongs to each."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Q

from approvals.models import Decision
from gateway.catalog import rulebook
from gateway.catalog.models import TargetState
from gateway.identity import credentials, people
from gateway.identity.errors import Mistake
from gateway.identity.models import Agent, Membership, Token, Workspace

# `operator` is any person. `writes` pauses all writes in the workspace, and has no name.
KINDS = ("operator", "agent", "token", "target", "writes")


@dataclass(frozen=True)
class Subject:
    name: str
    row: Membership | Agent | Token | TargetState | Workspace
    audit: dict[str, str]
    operations: Q
    tokens: Q = field(default_factory=lambda: Q(pk__in=[]))
    user_id: str | None = None

    @property
    def revoked_at(self) -> datetime | None:
        return None if isinstance(self.row, Workspace) else self.row.revoked_at

    @property
    def revoked(self) -> bool:
        return self.row.writes_paused if isinstance(self.row, Workspace) else bool(self.revoked_at)

    def mark(self, when: datetime | None) -> None:
        if isinstance(self.row, Workspace):
            Workspace.objects.filter(pk=self.row.pk).update(writes_paused=when is not None)
        else:
            type(self.row).objects.filter(pk=self.row.pk).update(revoked_at=when)


def find(workspace: str, kind: str, name: str, *, prefer_revoked: bool = False) -> Subject:
    if kind not in KINDS:
        raise Mistake(f"{kind[:40]!r} cannot be revoked; there are {', '.join(KINDS)}.")
    if kind == "writes":
        if name:
            raise Mistake("`writes` takes no name: it means all writes in the workspace.")
        return Subject("", Workspace.objects.get(name=workspace), {}, ~Q(klass="read"))
    if not name or len(name) > 150 or not name.isprintable():
        raise Mistake(f"Give the {kind}'s name.")
    if kind == "token":
        token = _token(workspace, name, prefer_revoked)
        return Subject(token.id, token, {"token": token.id}, Q(token_id=token.id), Q(pk=token.id))
    return _BY_NAME[kind](workspace, name)


def _person(workspace: str, name: str) -> Subject:
    member = people.find(workspace, name)
    user = member.user_id
    approved = Decision.objects.filter(workspace=workspace, approver=user, decision="approve")
    theirs = Q(operator=user) | Q(pk__in=approved.values("operation"))
    tokens = Q(membership=member)
    return Subject(member.user.username, member, {"subject": user}, theirs, tokens, user)


def _agent(workspace: str, name: str) -> Subject:
    if (agent := Agent.objects.filter(workspace=workspace, name=name).first()) is None:
        raise Mistake(f"No agent is named {name!r}.")
    return Subject(name, agent, {"agent": name}, Q(agent=name), Q(agent=agent))


def _target(workspace: str, name: str) -> Subject:
    # Its state outlives its place in the configuration, and so does a revocation.
    state = TargetState.objects.filter(workspace=workspace, name=name).first()
    if name in rulebook.current(workspace).targets:
        state = state or TargetState.objects.create(workspace=workspace, name=name)
    elif state is None or not state.revoked_at:
        raise Mistake(f"No target is named {name!r}.")
    return Subject(name, state, {"target": name}, Q(target=name))


def _token(workspace: str, name: str, prefer_revoked: bool) -> Token:
    tokens = Token.objects.filter(workspace=workspace)
    # The id comes first: an OAuth client names itself, and could take another token's id.
    if token := tokens.filter(pk=name).first():
        return token
    # After a leak, the token's text is what one has in hand.
    if token := tokens.filter(hash=credentials.hashed(name)).first():
        return token
    named = tokens.filter(name=name)
    found = list(named.filter(revoked_at__isnull=not prefer_revoked)) or list(named[:1])
    if not found and name.startswith(credentials.STATIC_PREFIX):
        raise Mistake("That is not a token of this workspace.")
    if not found:
        raise Mistake(f"No token has the name or id {name!r}.")
    if len(found) > 1:
        ids = ", ".join(token.id for token in found)
        raise Mistake(f"Several tokens are named {name!r}. Give one of their ids: {ids}.")
    return found[0]


_BY_NAME: dict[str, Callable[[str, str], Subject]] = {
    "operator": _person,
    "agent": _agent,
    "target": _target,
}
