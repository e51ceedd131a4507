"""One place to stop anything."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from gateway.catalog import rulebook
from gateway.identity.callers import Caller
from gateway.identity.models import Agent, Token
from gateway.operations.control import administration, connected_agents, revocation

from . import pages
from .pages import CHANGE, FORM, READ, page, show


@page(READ)
def index(request: HttpRequest, caller: Caller) -> HttpResponse:
    book = rulebook.current(caller.workspace)
    return show(
        request,
        caller,
        "control",
        paused=book.writes_paused,
        people=pages.everyone(caller).filter(revoked_at=None),
        agents=Agent.objects.filter(workspace=caller.workspace, revoked_at=None).order_by("name"),
        tokens=pages.live_tokens(caller),
        targets=[name for name, served in book.targets.items() if not served.state.revoked_at],
        revoked=[each for each in revocation.in_force(caller.workspace) if each.kind != "writes"],
    )


@page(FORM)
def revoke(request: HttpRequest, caller: Caller) -> HttpResponse:
    """Opened, it says what would be stopped. Posted, it says what was."""
    done = request.method == "POST"
    asked = request.POST if done else request.GET
    kind, name = asked.get("kind", ""), asked.get("name", "")
    with pages.mistakes_as_messages(request):
        effect = administration.revoke(caller, kind, name, dry_run=not done)
        own = kind == "operator" and effect.name == caller.name
        if done and own:
            return redirect("account_login")
        ending = list(Token.objects.filter(pk=effect.name)) if kind == "token" else []
        others = connected_agents.other_ways_in(ending) if ending else []
        return show(
            request, caller, "revoke", kind=kind, effect=effect, done=done, own=own, others=others
        )
    return redirect("control")


@page(CHANGE)
def restore(request: HttpRequest, caller: Caller) -> HttpResponse:
    kind, name = request.POST.get("kind", ""), request.POST.get("name", "")
    with pages.mistakes_as_messages(request):
        if not administration.restore(caller, kind, name):
            messages.info(request, _("That was not revoked."))
        elif kind in ("operator", "agent"):
            text = _("%(name)s is restored. Earlier tokens and operations stay revoked.")
            messages.success(request, text % {"name": name})
        else:
            messages.success(request, _("Restored. Operations that were stopped stay revoked."))
    return redirect("control")
