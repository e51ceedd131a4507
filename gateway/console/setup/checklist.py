"""The steps from an empty workspace to a verified write. Each is judged from what is so now."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from urllib.parse import urlencode

from allauth.mfa.utils import is_mfa_enabled
from django.urls import reverse
from django.utils.translation import gettext as _

from approvals import states
from approvals.models import Operation
from approvals.quorum import Electorate
from approvals.states import Status
from gateway.catalog import rulebook, suggestions
from gateway.catalog.rulebook import Rulebook
from gateway.catalog.tools import Tool
from gateway.identity import callers, credentials, tokens
from gateway.identity.callers import BROWSER, Caller
from gateway.identity.models import User
from gateway.notifications.models import Message
from gateway.notifications.push import devices
from gateway.operations.checks import permissions
from gateway.operations.setup import first_write
from gateway.policy import rules

Link = tuple[str, str]  # its words and its address


@dataclass(frozen=True)
class Step:
    title: str
    done: bool
    says: str
    links: list[Link] = field(default_factory=list)  # the first is the way on


@dataclass(frozen=True)
class Checklist:
    caller: Caller

    @cached_property
    def to_a_write(self) -> list[Step]:
        return [
            self._target(),
            self._review(),
            self._classes(),
            self._pairing(),
            self._grant(),
            self._as_far_as_rules_allow(self._approver()),
            self._agent(),
            self._write(),
        ]

    @cached_property
    def steps(self) -> list[Step]:
        return [*self.to_a_write, self._notifications(), self._second_factor()]

    @property
    def next(self) -> Step | None:
        return next((step for step in self.steps if not step.done), None)

    @property
    def done(self) -> int:
        return sum(step.done for step in self.steps)

    def _target(self) -> Step:
        title = _("Add a target")
        if names := list(self._book.targets):
            return Step(title, True, _listed(names), [(_("Targets"), reverse("targets:list"))])
        says = _("An MCP server, a REST API or a PostgreSQL database that agents are to use.")
        return Step(title, False, says, [(title, reverse("targets:add"))])

    def _review(self) -> Step:
        title = _("Review its tools")
        targets = {n: s.state for n, s in self._book.targets.items() if not s.state.revoked_at}
        for name, state in targets.items():
            if state.suspended_at or not state.pinned_hash:
                says = _("Agents get no tool of %s until you have read and approved them.") % name
                # An API's operations are picked first, and a target that was never read has none.
                picks = self._book.document.targets[name].kind == "http" and not state.pinned_hash
                page = "target" if not state.seen else "operations" if picks else "review"
                return Step(title, False, says, [_target_link(_("Review %s"), name, page)])
        says = _("Approved.") if targets else _("Agents get only the definitions that you approve.")
        return Step(title, bool(targets), says)

    def _classes(self) -> Step:
        title = _("Give each tool a class")
        if unclassed := [t for t in self._tools if not (t.is_raw or suggestions.is_classed(t))]:
            says = _("Without one, these count as destructive: %s.") % _names(unclassed)
            return Step(title, False, says, [_target_link(_("Open %s"), unclassed[0].target)])
        if self._tools:
            return Step(title, True, _("Every tool that agents can see has one."))
        says = _("A read passes. Anything else waits for a person.")
        return Step(title, False, says, [_target_link(_("Open %s"), n) for n in self._approved[:1]])

    def _pairing(self) -> Step:
        title = _("Pair a write with a read")
        counts = {"some": len(self._verifiable), "all": len(self._writes)}
        pairable = [tool for tool in self._writes if not tool.rehearsed]
        unpaired = [tool for tool in pairable if tool not in self._verifiable]
        links = [_target_link(_("Open %s"), tool.target) for tool in unpaired[:1]]
        if self._writes and not pairable:
            if self._verifiable:
                return Step(title, True, _("Not needed: a database's writes are read back."))
            return Step(title, False, _("Rehearsal is switched off, so no write can be verified."))
        if self._verifiable:
            return Step(
                title, True, _("%(some)d of %(all)d writes can be verified.") % counts, links
            )
        says = _("The read shows approvers what will change, and proves afterwards that it did.")
        if self._tools and not self._writes:
            says = _("Every tool is a read, so there is nothing to verify.")
        return Step(title, False, says, links)

    def _grant(self) -> Step:
        title = _("Grant access")
        if self._granted:
            says = _("May ask for a write: %s.") % _listed([each.name for each in self._granted])
            return Step(title, True, says, [(_("Grants"), reverse("grants"))])
        says = _("Say whose agents may ask for what. Nobody can ask for a write yet.")
        if not self._wanted:
            return Step(title, False, says)
        tool = min(self._wanted, key=lambda tool: "write" not in tool.classes)
        needed = ["write"] if "write" in tool.classes else sorted({"write", tool.classes[0]})
        query = {"to": f"user:{self.caller.name}", "target": tool.target}
        address = (
            f"{reverse('add_grant')}?{urlencode(query | {'classes': ['read', *needed]}, True)}"
        )
        return Step(title, False, says, [(_("Add a grant"), address)])

    def _approver(self) -> Step:
        title, document = _("Decide who approves"), self._book.document
        invite, choice = (_("Invite an approver"), reverse("invite")), reverse("self_approval")
        approvers = {each.user_id: each.groups for each in self._people if "approver" in each.roles}
        askers = self._granted or [each for each in self._people if "operator" in each.roles]
        demands = [rules.default_demand(document)]
        stuck = [each for each in askers if Electorate(approvers, each.user_id).unmeetable(demands)]
        if not approvers:
            says = _("Nobody has the role approver.")
            return Step(title, False, says, [invite, (_("People"), reverse("people"))])
        if stuck:
            says = _(
                "Nobody approves their own agents' requests, and %s is the only approver. "
                "Those requests are refused until there is another, or until you allow it."
            )
            return Step(title, False, says % stuck[0].name, [invite, (_("I work alone"), choice)])
        names = _listed([each.name for each in self._people if each.user_id in approvers])
        if document.self_approval:
            says = _("%s can approve, their own agents' requests too: no second person checks.")
            return Step(title, True, says % names, [(_("Require a second person"), choice)])
        return Step(title, True, _("%s can approve what others ask for.") % names)

    def _as_far_as_rules_allow(self, step: Step) -> Step:
        """Which rules match depends on the call, so the step is about calls that match none."""
        note = _("A rule can say otherwise for the calls that it matches.")
        return replace(step, says=f"{step.says} {note}") if self._book.document.rules else step

    def _agent(self) -> Step:
        title, mine = _("Connect an agent"), (_("My agents"), reverse("agents"))
        live = list(tokens.in_force(self.caller.workspace))
        for token in live:
            agent = credentials.standing_now(token.workspace_id, token.membership.user_id, token.id)
            if agent and self._may_write(agent):
                says = (
                    _("%s can ask for a write.")
                    if token.last_used_at
                    else _("%s has a token that can ask for a write, and has made no call yet.")
                )
                return Step(title, True, says % token.agent.name, [mine])
        says = _("Give an MCP client this gateway's address, or a token that includes write.")
        if live and self._granted:
            says = _(
                "No connected agent can ask for a write: its token or its grants do not allow it."
            )
        new = (
            [(_("Create a token"), reverse("new_token"))] if "operator" in self.caller.roles else []
        )
        return Step(title, False, says, [*new, mine])

    def _write(self) -> Step:
        title = _("See a write verified")
        writes = Operation.objects.filter(workspace=self.caller.workspace).exclude(klass="read")
        if verified := writes.filter(status=Status.VERIFIED).order_by("created_at").first():
            says = _("It ran once, and the target was read back.")
            return Step(title, True, says, [(_("See it"), verified.get_absolute_url())])
        links = []
        if first_write.offered(self.caller, self._book):
            links.append((_("Ask for a write here"), reverse("first_write")))
        if waiting := writes.filter(status__in=states.WAITING).order_by("created_at").last():
            opened = (_("Open the request"), waiting.get_absolute_url())
            return Step(title, False, _("A request is waiting."), [opened, *links])
        says = _("Ask the agent for a change. It answers with a link, where an approver decides.")
        return Step(title, False, says, links)

    def _notifications(self) -> Step:
        title, channels = _("Set up notifications"), self._book.document.notifications
        page = [(_("Notifications"), reverse("channels"))]
        if not channels:
            links = [
                (_("Add a channel"), reverse("channels")),
                (_("Turn on push"), reverse("devices")),
            ]
            if self._someone_takes_push():
                return Step(title, True, _("Approvers who turned on push hear of requests."), links)
            says = _("Nobody hears of a request until they open the inbox.")
            return Step(title, False, says, links)
        tried = Message.objects.filter(
            workspace=self.caller.workspace, status__in=("sent", "retrying", "failed")
        ).order_by("created_at")
        latest = {name: tried.filter(channel=name).last() for name in channels}
        if working := [name for name, last in latest.items() if last and last.status == "sent"]:
            return Step(title, True, _("Took their latest message: %s.") % _listed(working), page)
        return Step(title, False, _("No channel is known to work. Send a test."), page)

    def _someone_takes_push(self) -> bool:
        members = callers.members(self.caller.workspace)
        approvers = [member.user_id for member in members if "approver" in member.roles]
        theirs = devices.unpaused().filter(user__in=approvers).select_related("user")
        return any(map(devices.is_reached, theirs))

    def _second_factor(self) -> Step:
        title, page = _("Add a second factor"), reverse("mfa_index")
        by_provider = self.caller.authentication and self.caller.authentication.second_factor
        if by_provider or is_mfa_enabled(User.objects.get(pk=self.caller.user_id)):
            return Step(title, True, _("You sign in with one."), [(_("Security"), page)])
        says = _("Whoever has your password can do all that you can.")
        return Step(title, False, says, [(title, page)])

    @cached_property
    def _book(self) -> Rulebook:
        return rulebook.current(self.caller.workspace)

    @cached_property
    def _approved(self) -> list[str]:
        return [n for n, s in self._book.targets.items() if s.open and s.state.pinned_hash]

    @cached_property
    def _tools(self) -> list[Tool]:
        return [tool for tool in self._book.tools.values() if tool.target in self._approved]

    @cached_property
    def _writes(self) -> list[Tool]:
        return [tool for tool in self._tools if tool.can_write]

    @cached_property
    def _verifiable(self) -> list[Tool]:
        return list(filter(first_write.is_verifiable, self._writes))

    @property
    def _wanted(self) -> list[Tool]:
        """The writes that the later steps are about."""
        return self._verifiable or self._writes

    @cached_property
    def _people(self) -> list[Caller]:
        members = callers.members(self.caller.workspace).order_by("user__username")
        return [callers.as_caller(member) for member in members]

    @cached_property
    def _granted(self) -> list[Caller]:
        """Through some agent. A grant's pattern stands for a name that it matches."""
        named = (glob for grant in self._book.document.grants for glob in grant.agents or ())
        agents = {BROWSER, *named}
        return [
            person
            for person in self._people
            if "operator" in person.roles
            and any(self._may_write(replace(person, agent=agent)) for agent in agents)
        ]

    def _may_write(self, caller: Caller) -> bool:
        return any(permissions.may_call(caller, self._book, tool) for tool in self._wanted)


def _target_link(words: str, target: str, page: str = "target") -> Link:
    return words % target, reverse(f"targets:{page}", args=[target])


def _names(tools: list[Tool]) -> str:
    return _listed([tool.name for tool in tools])


def _listed(names: list[str]) -> str:
    return ", ".join(names[:5]) + (", …" if names[5:] else "")
