"""Which of a person's workspaces their browser is in."""

from django.http import HttpRequest

from gateway.identity.models import Membership

_KEY = "workspace"


def memberships(request: HttpRequest) -> list[Membership]:
    """Those that give the signed-in person a role, the current one first."""
    if not request.user.is_authenticated:
        return []
    rows = Membership.objects.filter(user_id=request.user.pk, revoked_at=None)
    rows = rows.select_related("user", "workspace")
    chosen = request.session.get(_KEY, "default")
    return sorted(
        (row for row in rows if row.roles),
        key=lambda row: (row.workspace_id != chosen, row.workspace_id),
    )


def enter(request: HttpRequest, workspace: str) -> None:
    if request.session.get(_KEY) != workspace:
        request.session[_KEY] = workspace
