"""Who may open a page."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate
from zoneinfo import ZoneInfo

from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.utils import timezone
from django.utils.cache import add_never_cache_headers
from django.utils.translation import gettext as _
from django_htmx.http import HttpResponseClientRefresh

from gateway.identity import callers
from gateway.identity.callers import Caller
from gateway.identity.models import User
from gateway.oauth import sessions

from . import signing, workspaces

View = Callable[..., HttpResponseBase]
MemberView = Callable[Concatenate[HttpRequest, Caller, ...], HttpResponseBase]


def caller_in(request: HttpRequest, workspace: str) -> Caller | None:
    """The signed-in person as a member of that workspace, in which the page then is."""
    assert isinstance(request.user, User)
    authentication = sessions.authentication(request)
    caller = callers.in_browser(request.user, workspace, authentication=authentication)
    if caller and caller.roles:
        workspaces.show(request, workspace)
    return caller


def member(*roles: str) -> Callable[[MemberView], View]:
    """Admit people with one of the roles (with none named, any role) in the request's workspace.

    The view is called as `view(request, caller, ...)`, in the reader's time zone.
    """

    def decorate(view: MemberView) -> View:
        def admit(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if not request.user.is_authenticated:
                if request.headers.get("HX-Request"):
                    # A redirect would put the sign-in page inside a fragment.
                    return HttpResponseClientRefresh()
                return redirect_to_login(request.get_full_path())
            open_to_them = [row.workspace_id for row in workspaces.memberships(request)]
            # One that is named is never replaced by another.
            wanted = workspaces.named(request) or next(iter(open_to_them), "")
            caller = caller_in(request, wanted) if wanted in open_to_them else None
            if caller is None:
                return _no_access(request, open_to_them)
            if roles and not set(roles).intersection(caller.roles):
                needed = _(" or ").join(roles)
                raise PermissionDenied(_("This needs the role %(role)s.") % {"role": needed})
            with timezone.override(_zone(request)):
                return signing.answer(request, lambda: view(request, caller, *args, **kwargs))

        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            response = admit(request, *args, **kwargs)
            add_never_cache_headers(response)
            return response

        return guarded

    return decorate


def _no_access(request: HttpRequest, others: list[str]) -> HttpResponseBase:
    named = workspaces.named(request)
    revoked = [name for name in workspaces.revoked_in(request) if named in ("", name)]
    page = {"named": named, "revoked": revoked, "others": others}
    return render(request, "shared/no_access.html", page, status=403)


def _zone(request: HttpRequest) -> ZoneInfo | None:
    try:
        return ZoneInfo(request.COOKIES["zone"])
    except (KeyError, ValueError, OSError):
        return None
