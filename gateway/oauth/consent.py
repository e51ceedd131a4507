"""The consent page."""

from typing import Any
from urllib.parse import urlsplit

from allauth.core.internal import ratelimit
from csp.decorators import csp_replace
from django import forms
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from gateway.identity.errors import Mistake
from gateway.identity.models import Membership, Token

from . import authorization, choice, clients
from .authorization import Ask
from .choice import ChoiceForm

MEANINGS = choice.MEANINGS  # a released name


class ConsentForm(ChoiceForm):
    workspace = forms.ChoiceField(
        label=_("Workspace"),
        required=False,
        error_messages={"required": _("Choose the workspace in which it may act.")},
    )
    agent = forms.CharField(
        label=_("Agent name"),
        help_text=_("Grants, rules, approvers and the audit know the client by this name."),
        max_length=64,
        widget=forms.TextInput(
            {
                "list": "agents",
                "autocomplete": "off",
                "autocapitalize": "none",
                "spellcheck": "false",
            }
        ),
    )

    def __init__(self, workspaces: list[str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        field = self.fields["workspace"]
        assert isinstance(field, forms.ChoiceField)
        # No default: the client's address says nothing of the workspace that is meant.
        field.choices = [("", _("Choose…")), *((name, name) for name in workspaces)]
        field.required = len(workspaces) > 1


# Browsers apply form-action to every redirect that follows, and the client decides those.
@csp_replace({"form-action": None})
@never_cache
@require_http_methods(["GET", "POST"])
def authorize(request: HttpRequest) -> HttpResponse:
    try:
        client_id = authorization.client_id(request.GET)
        if clients.needs_fetching(client_id):
            # A stranger cannot make us fetch an address.
            if not _memberships(request):
                return _not_an_operator(request)
            limit = {"app": "allauth.account", "action": "fetch_client", "limit_get": True}
            if not ratelimit.consume(request, **limit):
                return render(request, "429.html", status=429)
            clients.fetch(client_id)
        ask = authorization.read(request.GET)
    except Mistake as error:
        return _problem(request, str(error))
    if fault := ask.fault():
        # Anyone can register any https address, so only a click may send a person to one.
        if clients.is_loopback(ask.redirect_uri):
            return _redirect(ask.refusal(*fault))
        return _problem(request, fault[1], back=ask.refusal(*fault), host=ask.redirect_host)
    if memberships := _memberships(request):
        return _decide(request, ask, memberships)
    return _not_an_operator(request)


def _decide(request: HttpRequest, ask: Ask, memberships: dict[str, Membership]) -> HttpResponse:
    if "deny" in request.POST:
        return _redirect(ask.refusal("access_denied", "The operator declined."))
    mine = Token.objects.filter(membership__in=memberships.values(), agent__revoked_at=None)
    earlier = mine.filter(connection__application=ask.application).order_by("created_at")
    form = ConsentForm(
        list(memberships),
        data=request.POST if request.method == "POST" else None,
        initial=_initial(earlier.last(), ask),
    )
    if form.is_valid():
        chosen = form.cleaned_data
        member = memberships[chosen["workspace"] or next(iter(memberships))]
        lasting = "classes" not in request.POST
        try:
            return _redirect(ask.grant(member, chosen["agent"], chosen["classes"], lasting=lasting))
        except Mistake as error:
            form.add_error("agent", str(error))
    documented = ask.application.registration_source == "cimd"
    context = {
        "form": form,
        "ask": ask,
        "workspaces": list(memberships),
        "publisher": urlsplit(ask.application.client_id).netloc if documented else "",
        "local": clients.is_loopback(ask.redirect_uri) or not ask.redirect_uri.startswith("https:"),
        "again": "access" in form.initial,
        "agents": sorted(set(mine.values_list("agent__name", flat=True))),
    }
    return render(request, "oauth/consent.html", context, status=400 if form.errors else 200)


def _initial(earlier: Token | None, ask: Ask) -> dict[str, Any]:
    """The operator's own last choice for this client, never the name that the client gives."""
    if earlier is None:
        return {}
    # What a person has revoked is not offered again.
    stands = earlier.revoked_at is None or earlier.connection.reused_at is not None
    given = earlier.classes if stands else []
    return {"agent": earlier.agent.name, **choice.initial(given, ask.classes)}


def _memberships(request: HttpRequest) -> dict[str, Membership]:
    rows = Membership.objects.filter(user=request.user.pk or "", revoked_at=None)
    return {row.workspace_id: row for row in rows.order_by("workspace") if "operator" in row.roles}


def _not_an_operator(request: HttpRequest) -> HttpResponse:
    if not request.user.is_authenticated:
        return redirect_to_login(request.get_full_path())
    reason = _("Connecting an agent needs the role operator. Ask an admin to give it to you.")
    return _problem(request, str(reason), status=403)


def _problem(request: HttpRequest, reason: str, status: int = 400, **more: str) -> HttpResponse:
    return render(request, "oauth/problem.html", {"reason": reason, **more}, status=status)


def _redirect(location: str) -> HttpResponse:
    # Django's own redirect refuses an app's scheme.
    return HttpResponse(status=302, headers={"Location": location})
