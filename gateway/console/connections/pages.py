"""People see, make and end their connections to targets."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from approvals import states
from approvals.models import Operation
from gateway.catalog import rulebook
from gateway.catalog.rulebook import Rulebook
from gateway.connectors.base import Endpoint
from gateway.console.admin import pages as admin
from gateway.identity.callers import Caller
from gateway.operations.accounts import connecting
from gateway.operations.checks import accounts
from gateway.operations.upstream import remedies
from gateway.vault.models import Connection

from . import flow

ROLES = ("operator", "admin")


@dataclass(frozen=True)
class Row:
    endpoint: Endpoint
    connection: Connection | None
    person: str = ""  # who connected it

    @property
    def host(self) -> str:
        return urlsplit(self.endpoint.settings.url or "").netloc

    @property
    def shared(self) -> bool:
        return not self.endpoint.settings.per_operator

    @property
    def error(self) -> str:
        return remedies.for_pages(self.connection.error) if self.connection else ""


@admin.page(admin.READ, ROLES)
def listing(request: HttpRequest, caller: Caller) -> HttpResponse:
    book = rulebook.current(caller.workspace)
    rows = [
        Row(served.endpoint, accounts.serving(served.endpoint, caller.user_id))
        for served in book.targets.values()
        if served.endpoint.oauth
    ]
    shown = [row for row in rows if _concerns(caller, book, row)]
    return render(request, "connections/list.html", {"rows": shown})


@flow.leads_to_a_provider
@admin.page(admin.FORM, ROLES)
def connection(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    endpoint = _endpoint(caller, name)
    if request.method == "POST":
        return flow.leave(request, caller, name)
    is_admin, names = "admin" in caller.roles, admin.names(caller)
    own = accounts.serving(endpoint, caller.user_id)
    waiting = Operation.objects.filter(
        workspace=caller.workspace, target=name, status__in=states.WAITING
    )
    if endpoint.settings.per_operator:
        waiting = waiting.filter(operator=caller.user_id)
    others = accounts.connections(endpoint).exclude(owner__in=("", caller.user_id))
    context = {
        "name": name,
        "row": Row(endpoint, own, names.get(own.about["connected_by"], "") if own else ""),
        "may_connect": connecting.may_connect(caller, endpoint),
        "is_admin": is_admin,
        "waiting": waiting.count(),
        "others": [Row(endpoint, each, names[each.owner]) for each in others] if is_admin else [],
    }
    return render(request, "connections/connection.html", context)


@admin.page(admin.CHANGE, ROLES)
def end(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    """The form names the connection that its page showed, so an old tab ends no newer one."""
    _endpoint(caller, name)
    with admin.mistakes_as_messages(request):
        shown = request.POST.get("connection", "")
        if shown.isprintable() and connecting.disconnect(caller, name, shown):
            messages.success(request, _("The account is disconnected."))
        else:
            messages.info(request, _("That connection had ended already."))
    return redirect("connections:connection", name)


def _endpoint(caller: Caller, name: str) -> Endpoint:
    served = rulebook.current(caller.workspace).targets.get(name)
    if served is None or served.endpoint.oauth is None:
        raise Http404
    return served.endpoint


def _concerns(caller: Caller, book: Rulebook, row: Row) -> bool:
    names = {f"user:{caller.name}", *(f"group:{group}" for group in caller.groups)}
    granted = any(g.target == row.endpoint.name and g.to in names for g in book.document.grants)
    return granted or "admin" in caller.roles or bool(row.connection and not row.shared)
