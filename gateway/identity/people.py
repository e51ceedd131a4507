"""People, and what they are in a workspace."""

from collections.abc import Iterable

from django.core.exceptions import ValidationError

from audit import chain, events

from .errors import Mistake, require_name
from .models import ROLES, Membership, User, Workspace
from .signals import admin_changed


def add(
    workspace: str,
    name: str,
    *,
    password: str | None,
    roles: Iterable[str] = (),
    groups: Iterable[str] = (),
    email: str = "",
    actor: str,
) -> Membership:
    """Add a person to a workspace, creating either as needed. An account keeps its password."""
    require_name(workspace, "Workspace")
    user = User.objects.filter(username__iexact=name).first() or _new_user(name, password, email)
    with chain.writing(workspace):
        if Membership.objects.filter(workspace=workspace, user=user.id).exists():
            raise Mistake(f"{user.username} is already in the workspace {workspace}.")
        Workspace.objects.get_or_create(name=workspace)
        user.save()
        return assign(workspace, user, roles=roles, groups=groups, actor=actor)


def assign(
    workspace: str, user: User, *, roles: Iterable[str], groups: Iterable[str], actor: str
) -> Membership:
    """Set a person's roles and groups. It does not undo a revocation."""
    roles, groups = sorted(set(roles)), sorted(set(groups))
    if unknown := set(roles) - set(ROLES):
        raise Mistake(f"{min(unknown)!r} is not a role; there are {', '.join(ROLES)}.")
    for group in groups:
        require_name(group, "Group")
    with chain.writing(workspace):
        member, created = Membership.objects.get_or_create(workspace_id=workspace, user=user)
        if created or (member.roles, member.groups) != (roles, groups):
            if ("admin" in member.roles) != ("admin" in roles):
                admin_changed.send(Membership, member=member)
            member.roles, member.groups = roles, groups
            member.save(update_fields=["roles", "groups"])
            events.record(
                workspace,
                "person.added" if created else "person.changed",
                actor=actor,
                subject=user.id,
                roles=roles,
                groups=groups,
            )
    return member


def find(workspace: str, name: str) -> Membership:
    members = Membership.objects.filter(workspace=workspace).select_related("user")
    member = members.filter(user__username__iexact=name).first()
    if member is None:
        raise Mistake(f"Nobody is named {name!r} in the workspace {workspace}.")
    return member


def _new_user(name: str, password: str | None, email: str) -> User:
    if password == "":
        raise Mistake("The password is empty.")
    user = User(username=name, email=email.lower())
    user.set_password(password)
    try:
        user.clean_fields()
    except ValidationError as error:
        field, messages = next(iter(error.message_dict.items()))
        raise Mistake(f"{field}: {messages[0]}") from None
    return user
