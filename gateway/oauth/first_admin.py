"""The link that makes the first admin of an installation. Only the host can have one printed."""

import secrets
from datetime import datetime, timedelta

from django.conf import settings
from django.core.cache import cache
from django.urls import reverse
from django.utils import timezone

from audit import chain
from gateway.identity import people
from gateway.identity.credentials import hashed
from gateway.identity.errors import Mistake
from gateway.identity.models import Membership, User

LIFETIME = timedelta(hours=1)
WORKSPACE = "default"
# Enough to set everything up alone. Approving one's own requests is a separate choice.
ROLES = ("admin", "approver", "operator")
# In the database's cache table, which every process shares: when each link's hash expires.
_LINKS = "first-admin-links"


def is_needed() -> bool:
    """An admin of any workspace counts, and so does a revoked one, whom the host can restore."""
    return not any("admin" in roles for roles in Membership.objects.values_list("roles", flat=True))


def new_link() -> str | None:
    """None if there is an admin. Earlier links stay good, since someone may have one open."""
    if not is_needed():
        return None
    secret = secrets.token_urlsafe(32)
    with chain.writing(WORKSPACE):
        links = _unexpired() | {hashed(secret): timezone.now() + LIFETIME}
        cache.set(_LINKS, links, LIFETIME.total_seconds())
    return settings.PUBLIC_URL + reverse("first_admin", args=[secret])


def is_open(secret: str) -> bool:
    return hashed(secret) in _unexpired() and is_needed()


def create(secret: str, user: User) -> None:
    """Saves the new account as the admin. Of two tabs, the one that gets the lock second fails."""
    with chain.writing(WORKSPACE):
        if not is_open(secret):
            raise Mistake("This link can no longer be used.")
        if User.objects.filter(username__iexact=user.username).exists():
            raise Mistake(f"The name {user.username} is taken.")
        user.save()
        people.assign(WORKSPACE, user, roles=ROLES, groups=(), actor="host")


def end_links() -> None:
    """However an admin was made: taking the role away again must not revive a link."""
    cache.delete(_LINKS)


def _unexpired() -> dict[str, datetime]:
    now = timezone.now()
    return {digest: until for digest, until in cache.get(_LINKS, {}).items() if until > now}
