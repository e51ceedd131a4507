"""Which of a person's workspaces a page is in. Tabs share a sign-in, so each request says."""

from django.http import HttpRequest

from gateway.identity.models import Membership

# The name of the parameter, of the form field, and of the sign-in's last choice.
KEY = "workspace"
_SHOWN = "counterseal.workspace"


def named(request: HttpRequest) -> str:
    """The one that the form or the address asks for, if any."""
    return request.POST.get(KEY) or request.GET.get(KEY, "")


def memberships(request: HttpRequest) -> list[Membership]:
    """Those that give the signed-in person a role, the current one first."""
    if not request.user.is_authenticated:
        return []
    rows = Membership.objects.filter(user_id=request.user.pk, revoked_at=None)
    rows = rows.select_related("user", "workspace")
    chosen = shown(request) or named(request) or request.session.get(KEY, "default")
    return sorted(
        (row for row in rows if row.roles),
        key=lambda row: (row.workspace_id != chosen, row.workspace_id),
    )


def enter(request: HttpRequest, workspace: str) -> None:
    """From now on, an address that names no workspace opens this one."""
    show(request, workspace)
    if request.session.get(KEY) != workspace:
        request.session[KEY] = workspace


def show(request: HttpRequest, workspace: str) -> None:
    """This request's page is in that workspace. Other tabs stay where they are."""
    request.META[_SHOWN] = workspace


def shown(request: HttpRequest) -> str:
    return str(request.META.get(_SHOWN, ""))


def is_in_several(request: HttpRequest) -> bool:
    """Ended memberships count: a tab may still be open in one."""
    return Membership.objects.filter(user_id=request.user.pk or "").count() > 1


def revoked_in(request: HttpRequest) -> list[str]:
    rows = Membership.objects.filter(user_id=request.user.pk or "", revoked_at__isnull=False)
    return sorted(rows.values_list("workspace", flat=True))
