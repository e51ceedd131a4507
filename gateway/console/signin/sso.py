"""Single sign-on: there, and back."""

import logging
import time
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

from allauth.account.internal.flows.login import record_authentication
from allauth.account.utils import get_next_redirect_url, perform_login
from allauth.core.internal import ratelimit
from django.conf import settings
from django.contrib import auth
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST

from gateway.console import workspaces
from gateway.identity.credentials import hashed
from gateway.identity.errors import Mistake
from gateway.identity.models import User
from gateway.oauth import account_events, company_accounts, invitations, sessions

if TYPE_CHECKING:
    from .provider import Provider

log = logging.getLogger(__name__)


def with_provider(
    view: Callable[[HttpRequest, "Provider"], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    @never_cache
    @wraps(view)
    def guarded(request: HttpRequest) -> HttpResponse:
        if not settings.SIGNIN.oidc_issuer:
            raise Http404
        from .provider import Provider

        if not ratelimit.consume(request, app="allauth.account", action="login", limit_get=True):
            return render(request, "429.html", status=429)
        try:
            return view(request, Provider(request))
        except Mistake as error:
            if error.__cause__:
                log.warning("Single sign-on failed: %.300r", error.__cause__)
            return render(request, "socialaccount/problem.html", {"reason": error}, status=400)

    return guarded


@require_GET
@with_provider
def start(request: HttpRequest, provider: "Provider") -> HttpResponse:
    """A link, not a form: form-action would stop the redirect. It changes nothing by itself."""
    state = {"next": get_next_redirect_url(request)}
    return provider.leave(afresh=request.user.is_authenticated, state=state)


@login_required
@require_GET
@with_provider
def confirm(request: HttpRequest, provider: "Provider") -> HttpResponse:
    return render(request, "socialaccount/confirm.html", {"next": get_next_redirect_url(request)})


@login_required
@require_POST
@with_provider
def link(request: HttpRequest, provider: "Provider") -> HttpResponse:
    if not sessions.authentication(request).recent:
        return HttpResponseRedirect(sessions.step_up_url(request, reverse("mfa_index")))
    if company_accounts.is_linked(request.user):
        raise Mistake("This account is already linked.")
    state = {"next": reverse("mfa_index"), "link": request.user.pk}
    return _by_page(request, provider.leave(afresh=True, state=state))


@require_POST
@with_provider
def join(request: HttpRequest, provider: "Provider") -> HttpResponse:
    state = {"next": None, "invitation": hashed(request.POST.get("invitation", ""))}
    return _by_page(request, provider.leave(afresh=False, state=state))


@require_GET
@with_provider
def callback(request: HttpRequest, provider: "Provider") -> HttpResponse:
    present = request.user if isinstance(request.user, User) else None
    try:
        claims, state = provider.come_back()
        invitation = invitations.find(state["invitation"]) if "invitation" in state else None
        linking = present if present and state.get("link") == present.id else None
        user = company_accounts.arrive(claims, link=linking, invitation=invitation)
    except Mistake:
        account_events.failed(present.id if present else None)
        raise
    if user == present and not linking:
        record_authentication(request, user, "sso", reauthenticated=True, **_proof(claims))
        return HttpResponseRedirect(state["next"] or settings.LOGIN_REDIRECT_URL)
    auth.logout(request)
    if invitation:
        workspaces.enter(request, invitation.workspace_id)
    record_authentication(request, user, "sso", **_proof(claims))
    response: HttpResponse = perform_login(request, user, redirect_url=state["next"])
    return response


def _by_page(request: HttpRequest, redirect: HttpResponse) -> HttpResponse:
    """A page that moves on by itself, since form-action stops a redirect that follows a form."""
    return render(request, "socialaccount/onward.html", {"location": redirect["Location"]})


def _proof(claims: dict[str, Any]) -> dict[str, Any]:
    """A provider that lets someone through on an old cookie has not made their sign-in recent."""
    at, how = claims.get("auth_time"), claims.get("amr")
    second = settings.SIGNIN.oidc_mfa_amr.replace(",", " ").split()
    return {
        "at": min(at, time.time()) if isinstance(at, int | float) else time.time(),
        "with_second_factor": isinstance(how, list) and any(each in how for each in second),
    }
