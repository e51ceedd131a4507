"""Who may do what: groups, grants, agents and tokens. These pages change nothing."""

from dataclasses import dataclass, field
from itertools import groupby

from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from gateway.catalog import rulebook
from gateway.config.policy import Grant, Rule
from gateway.identity import callers
from gateway.identity.callers import Caller
from gateway.identity.models import Agent, Membership
from gateway.operations.trials import who_can_call
from gateway.policy.refusals import Refusal

from . import forms, pages
from .pages import READ, page, show


@dataclass
class Group:
    members: list[Membership] = field(default_factory=list)
    grants: list[Grant] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)


@page(READ)
def groups(request: HttpRequest, caller: Caller) -> HttpResponse:
    """A group exists by being named: on a person, in a grant or in a rule."""
    document = rulebook.current(caller.workspace).document
    found: dict[str, Group] = {}
    for member in callers.members(caller.workspace).order_by("user__username"):
        for name in member.groups:
            found.setdefault(name, Group()).members.append(member)
    for grant in document.grants:
        if grant.to.startswith("group:"):
            found.setdefault(grant.to.removeprefix("group:"), Group()).grants.append(grant)
    for rule in document.rules:
        for name in {*(rule.approvers or ()), *(rule.escalate.to if rule.escalate else ())}:
            found.setdefault(name, Group()).rules.append(rule)
    return show(request, caller, "groups", groups=sorted(found.items()))


@page(READ)
def tokens(request: HttpRequest, caller: Caller) -> HttpResponse:
    live = {
        key: list(rows) for key, rows in groupby(pages.live_tokens(caller), lambda t: t.agent_id)
    }
    agents = Agent.objects.filter(workspace=caller.workspace).order_by("name")
    return show(request, caller, "tokens", agents=[(each, live.get(each.pk)) for each in agents])


@page(READ)
def access(request: HttpRequest, caller: Caller) -> HttpResponse:
    people = {member.user.username: member for member in pages.everyone(caller)}
    operators_first = sorted(people, key=lambda name: "operator" not in people[name].roles)
    form = forms.Question(request.GET if "agent" in request.GET else None, operators_first)
    agents = Agent.objects.filter(workspace=caller.workspace).order_by("name")
    if not form.is_valid():
        return show(request, caller, "access", form=form, agents=agents)
    member, agent = people[form.cleaned_data["operator"]], form.cleaned_data["agent"]
    held = pages.live_tokens(caller).filter(membership=member, agent__name=agent)
    try:
        answers = who_can_call.callable_tools(
            member, agent, [t.id for t in held], form.cleaned_data["resource"]
        )
    except Refusal:
        form.add_error("resource", _("A call that names such a resource is always refused."))
        answers = []
    return show(
        request,
        caller,
        "access",
        form=form,
        agents=agents,
        member=member,
        tokens=held,
        revocations=who_can_call.revocations(member, agent),
        answers=sorted(answers, key=lambda answer: bool(answer.obstacle)),
        allowed=sum(not answer.obstacle for answer in answers),
    )
