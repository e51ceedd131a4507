"""Links by which an admin lets one person into a workspace."""

import secrets
from collections.abc import Iterable
from datetime import timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from audit import chain, events
from gateway.identity import callers, people
from gateway.identity.callers import Caller
from gateway.identity.credentials import hashed
from gateway.identity.errors import Mistake, require_name
from gateway.identity.models import ROLES, Membership, User

from .models import Invitation

LIFETIME = timedelta(days=7)


def create(workspace: str, roles: Iterable[str], groups: Iterable[str], by: Caller) -> str:
    """The link, which is not stored and cannot be shown again."""
    roles, groups = sorted(set(roles)), sorted({require_name(each, "Group") for each in groups})
    if not roles or not set(roles) <= set(ROLES):
        raise Mistake(f"Choose at least one role; there are {', '.join(ROLES)}.")
    secret = secrets.token_urlsafe(32)
    with chain.writing(workspace):
        _require_admin(workspace, by)
        invitation = Invitation.objects.create(
            workspace_id=workspace,
            hash=hashed(secret),
            roles=roles,
            groups=groups,
            created_by_id=by.user_id,
            expires_at=timezone.now() + LIFETIME,
        )
        _record(invitation, "invitation.created", by.user_id)
    return settings.PUBLIC_URL + reverse("invitation", args=[secret])


def pending(workspace: str) -> QuerySet[Invitation]:
    admins = [member.user_id for member in callers.members(workspace) if "admin" in member.roles]
    rows = Invitation.objects.filter(
        workspace=workspace, created_by__in=admins, expires_at__gt=timezone.now()
    )
    return rows.select_related("created_by").order_by("-created_at")


def withdraw(workspace: str, invitation_id: str, by: Caller) -> None:
    with chain.writing(workspace):
        _require_admin(workspace, by)
        invitation = pending(workspace).filter(id=invitation_id.replace("\0", " ")).first()
        if invitation is None:
            raise Mistake("That invitation has been used or withdrawn, or has expired.")
        _record(invitation, "invitation.withdrawn", by.user_id)
        invitation.delete()


def withdraw_from_revoked(user_id: str) -> None:
    """Restoring an admin must not revive links that an intruder made in their name."""
    for member in Membership.objects.filter(user=user_id, revoked_at__isnull=False):
        withdraw_from(member)


def withdraw_from(member: Membership) -> None:
    """On a promotion too: a release may have stored links of someone whom it had demoted."""
    theirs = Invitation.objects.filter(created_by=member.user_id, workspace=member.workspace_id)
    for invitation in theirs:
        _record(invitation, "invitation.withdrawn", "system")
        invitation.delete()


def find(digest: str) -> Invitation | None:
    """An invitation is good only while the one who made it is an admin."""
    invitation = Invitation.objects.filter(hash=digest, expires_at__gt=timezone.now()).first()
    if invitation and _is_admin(invitation.workspace_id, invitation.created_by_id):
        return invitation
    return None


def accept(invitation: Invitation, user: User) -> None:
    """Use it up for this person. An account that is new is saved with it, or not at all."""
    workspace = invitation.workspace_id
    with chain.writing(workspace):
        if not find(invitation.hash):
            raise Mistake("This invitation can no longer be used. Ask for a new one.")
        member = Membership.objects.filter(workspace=workspace, user=user.id).first()
        if member and member.revoked_at:
            raise Mistake("Your access to this workspace was revoked. An admin can restore it.")
        if user._state.adding:
            if User.objects.filter(username__iexact=user.username).exists():
                raise Mistake(f"The name {user.username} is taken.")
            user.save()
        people.assign(
            workspace,
            user,
            roles=[*invitation.roles, *(member.roles if member else [])],
            groups=[*invitation.groups, *(member.groups if member else [])],
            actor=invitation.created_by_id,
        )
        _record(invitation, "invitation.accepted", user.id)
        Invitation.objects.filter(id=invitation.id).delete()


def _is_admin(workspace: str, user_id: str) -> bool:
    caller = callers.in_browser(user_id, workspace)
    return caller is not None and "admin" in caller.roles


def _require_admin(workspace: str, by: Caller) -> None:
    if not (by.in_browser and _is_admin(workspace, by.user_id)):
        raise Mistake("Only an admin of this workspace can manage its invitations.")


def _record(invitation: Invitation, kind: str, actor: str) -> None:
    events.record(
        invitation.workspace_id,
        kind,
        actor=actor,
        related=invitation.id,
        roles=invitation.roles,
        groups=invitation.groups,
    )
