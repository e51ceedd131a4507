"""Sending a browser to a target's provider, and taking it back."""

from csp.decorators import csp_replace
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from gateway.console import access
from gateway.console.admin import pages as admin
from gateway.identity.callers import Caller
from gateway.identity.errors import Mistake
from gateway.operations.accounts import clients, connecting
from gateway.operations.upstream import contact, pinning, remedies

# Browsers apply form-action to every redirect that follows, and the provider decides those.
leads_to_a_provider = csp_replace({"form-action": None})


def leave(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    """The page that holds the form must be one that `leads_to_a_provider`."""
    try:
        address = connecting.start(
            caller, name, _sign_in(request), another="another" in request.POST
        )
    except Mistake as error:
        messages.error(request, _not_connected(error))
        return redirect("connections:connection", name)
    return redirect(address)


@admin.page(("GET",), roles=())
def callback(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    state = request.GET.get("state", "")
    attempt = connecting.expected(caller.user_id, name, _sign_in(request), state)
    # The provider's address names no workspace.
    there = access.caller_in(request, attempt.workspace) if attempt else None
    if attempt is None or there is None:
        why = _(
            "This answer from a provider was not asked for in this browser since you signed in, "
            "so nothing was connected."
        )
        return _problem(request, why, status=403)
    try:
        done_now = connecting.finish(there, attempt, request.GET.dict())
    except Mistake as error:
        return _problem(request, _not_connected(error), name)
    if not done_now:
        messages.info(request, _("That answer was used before. This is how things stand."))
        return redirect("connections:connection", name)
    messages.success(request, _("The account is connected."))
    return _go_on(there, name)


@require_safe
def client_document(request: HttpRequest, name: str) -> HttpResponse:
    """For any name, so that it does not tell a stranger which targets there are."""
    return JsonResponse(clients.document(name), headers={"Cache-Control": "public, max-age=3600"})


def _go_on(caller: Caller, name: str) -> HttpResponse:
    """The admin of a new target has connected in order to review it."""
    if "admin" not in caller.roles or pinning.served(caller.workspace, name).state.pinned_hash:
        return redirect("connections:connection", name)
    state = pinning.refresh(caller.workspace, name, under=caller.user_id)
    if state.error:
        return redirect("targets:target", name)
    is_an_api = contact.check(caller.workspace, name, actor=caller.user_id)
    return redirect("targets:operations" if is_an_api else "targets:review", name)


def _problem(request: HttpRequest, why: str, name: str = "", status: int = 400) -> HttpResponse:
    return render(request, "connections/problem.html", {"why": why, "name": name}, status=status)


def _not_connected(error: Mistake) -> str:
    return _("Nothing was connected. %(why)s") % {"why": remedies.for_pages(error)}


def _sign_in(request: HttpRequest) -> str:
    assert request.session.session_key
    return request.session.session_key
