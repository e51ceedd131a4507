"""An operator's own agents."""

import json
import shlex
from dataclasses import dataclass

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from gateway.identity import tokens
from gateway.identity.callers import Caller
from gateway.identity.models import Token
from gateway.oauth import changing, choice, resource
from gateway.operations.control import administration, connected_agents
from gateway.operations.trials import who_can_call

from . import forms, pages
from .pages import CHANGE, FORM, READ, page, show

# An admin who is no operator sees the set-up, to pass it on.
ROLES = ("operator", "admin")


@dataclass(frozen=True)
class SetUp:
    client: str
    file: str  # empty for a command
    text: str


@page(READ, ROLES)
def index(request: HttpRequest, caller: Caller) -> HttpResponse:
    mine = connected_agents.of(pages.everyone(caller).get(user=caller.user_id))
    address = resource.canonical()
    return show(request, caller, "agents", tokens=mine, address=address, set_ups=set_ups())


@page(FORM, ("operator",))
def new_token(request: HttpRequest, caller: Caller) -> HttpResponse:
    form = forms.NewToken(pages.posted(request))
    if form.is_valid():
        with pages.mistakes_on(form):
            with administration.as_a("operator", caller, "token.issued"):
                me = pages.everyone(caller).get(user=caller.user_id)
                token, text = tokens.issue(me, **form.cleaned_data, actor=caller.user_id)
            return show(request, caller, "issued", token=token, text=text, set_ups=set_ups(text))
    return show(request, caller, "new_token", form=form)


@page(READ, ROLES)
def connection(request: HttpRequest, caller: Caller, token_id: str) -> HttpResponse:
    return _show_connection(request, caller, _own(caller, token_id))


@page(CHANGE, ("operator",))
def change_access(request: HttpRequest, caller: Caller, token_id: str) -> HttpResponse:
    token, form = _own(caller, token_id), choice.ChoiceForm(request.POST)
    if not form.is_valid():
        return _show_connection(request, caller, token, form)
    with pages.mistakes_as_messages(request):
        stopped = len(changing.set_classes(caller, token, form.cleaned_data["classes"]))
        messages.success(request, _("Saved. It holds from the agent's next call."))
        if stopped:
            said = ngettext("%d request was stopped.", "%d requests were stopped.", stopped)
            messages.warning(request, said % stopped)
    return redirect("connection", token.id)


def _own(caller: Caller, token_id: str) -> Token:
    mine = pages.live_tokens(caller).filter(membership__user=caller.user_id)
    return get_object_or_404(mine, pk=token_id)


def _show_connection(
    request: HttpRequest, caller: Caller, token: Token, form: choice.ChoiceForm | None = None
) -> HttpResponse:
    connected = connected_agents.holding(token)
    ids = [each.id for each in connected.tokens]
    # Like the agent's own list, this does not name the tools that the operator is not granted.
    answers = [
        answer
        for answer in who_can_call.callable_tools(token.membership, token.agent.name, ids)
        if answer.obstacle not in ("no_role", "no_grant", "not_covered")
    ]
    return show(
        request,
        caller,
        "connection",
        token=connected,
        form=form or choice.ChoiceForm(initial=choice.initial(connected.classes)),
        answers=answers,
        effect=connected_agents.at_stake(connected),
        others=connected_agents.other_ways_in(connected.tokens),
    )


@page(CHANGE, ROLES)
def disconnect(request: HttpRequest, caller: Caller, token_id: str) -> HttpResponse:
    me = pages.everyone(caller).get(user=caller.user_id)
    token = get_object_or_404(me.tokens, pk=token_id)
    effect = connected_agents.disconnect(caller, token)
    others = connected_agents.other_ways_in([token, *effect.tokens])
    return show(
        request, caller, "disconnected", token=token, effect=effect, others=others, done=True
    )


def set_ups(token: str = "") -> list[SetUp]:
    """Without a token, the client signs in by OAuth."""
    url = resource.canonical()
    command = ["claude", "mcp", "add", "--transport", "http", "counterseal", url]
    server: dict[str, object] = {"url": url}
    if token:
        command += ["--header", f"Authorization: Bearer {token}"]
        server["headers"] = {"Authorization": f"Bearer {token}"}
    cursor = {"mcpServers": {"counterseal": server}}
    code = {"servers": {"counterseal": {"type": "http", **server}}}
    return [
        SetUp("Claude Code", "", shlex.join(command)),
        SetUp("Cursor", ".cursor/mcp.json", json.dumps(cursor, indent=2)),
        SetUp("VS Code", ".vscode/mcp.json", json.dumps(code, indent=2)),
    ]
