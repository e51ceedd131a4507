"""Who is asking. A Caller is read fresh for each request, and is never kept."""

from dataclasses import dataclass, field

from django.contrib.auth.models import AbstractBaseUser, AnonymousUser
from django.db.models import QuerySet

from gateway.config.fields import CLASSES

from .models import Agent, Membership

# The agent's name for what a person files on a page, such as an undo.
BROWSER = "browser"


@dataclass(frozen=True)
class Authentication:
    """How the person at the browser proved who they are."""

    methods: tuple[str, ...] = ()
    second_factor: bool = False
    recent: bool = False


@dataclass(frozen=True)
class Caller:
    workspace: str
    revision: int
    user_id: str
    name: str
    roles: frozenset[str]
    groups: tuple[str, ...]
    agent: str = BROWSER
    token_id: str = ""
    classes: frozenset[str] = frozenset(CLASSES)
    scoped: bool = False  # an OAuth token, which can step up to more classes
    calls: int = 0  # recorded for this token in the current minute
    authentication: Authentication | None = None
    # Monotonic time just before this was read from the database; 0 where nobody noted it.
    read_at: float = field(default=0, compare=False)
    by_company: bool = False  # a token from the company's authorization server
    # Its refresh token was used twice. It stands only behind the requests that it had filed.
    signed_out: bool = False

    @property
    def in_browser(self) -> bool:
        return not self.token_id


def members(workspace: str) -> QuerySet[Membership]:
    """The people who have not been revoked."""
    return Membership.objects.filter(
        workspace=workspace, revoked_at=None, user__is_active=True
    ).select_related("user", "workspace")


def as_caller(member: Membership, authentication: Authentication | None = None) -> Caller:
    return Caller(
        workspace=member.workspace.name,
        revision=member.workspace.revision,
        user_id=member.user.id,
        name=member.user.username,
        roles=frozenset(member.roles),
        groups=tuple(member.groups),
        authentication=authentication,
    )


def in_browser(
    user: AbstractBaseUser | AnonymousUser | str,
    workspace: str,
    *,
    authentication: Authentication | None = None,
) -> Caller | None:
    """A person, or their id, as a member of this workspace."""
    user_id = user if isinstance(user, str) else user.pk
    member = members(workspace).filter(user=user_id).first() if user_id else None
    return as_caller(member, authentication) if member else None


def pair_is_live(workspace: str, user_id: str, agent: str) -> bool:
    agents = Agent.objects.filter(workspace=workspace, name=agent, revoked_at=None)
    return members(workspace).filter(user=user_id).exists() and agents.exists()
