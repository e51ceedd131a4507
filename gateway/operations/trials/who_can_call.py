"""What an operator can do through an agent, and why. Every answer is the gate's own functions'."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from approvals.models import Operation
from approvals.quorum import Demand
from gateway.catalog import rulebook
from gateway.catalog.rulebook import Rulebook
from gateway.catalog.tools import Tool
from gateway.config.expressions import ExpressionError, Scope
from gateway.config.policy import Grant, Rule
from gateway.connectors import needed_secrets
from gateway.identity import callers, credentials
from gateway.identity.callers import Caller
from gateway.identity.models import Membership, Token
from gateway.operations.call import incoming
from gateway.operations.checks import permissions, voters
from gateway.operations.control import revocation
from gateway.operations.control.revocation import Revoked
from gateway.operations.intake import classification, filing
from gateway.operations.upstream import calling
from gateway.policy import grants, rules
from gateway.policy.refusals import Code, Refusal


@dataclass(frozen=True)
class Stop:
    """Why some calls of a tool get nowhere."""

    obstacle: str  # as in Answer
    detail: str = ""  # the gate's own reason, or the names of secrets
    rule: str = ""  # only when this rule matches


@dataclass(frozen=True)
class Answer:
    tool: Tool
    # Empty when it can be called. Else `revoked`, `agent_revoked`, `token_revoked`,
    # `target_revoked`, `no_role`, `no_grant`, `not_covered`, `no_token`, `denied`, `no_secret`,
    # or the code of the gate's refusal.
    obstacle: str
    grants: list[tuple[int, Grant]]  # that apply, numbered from 1 as in the configuration
    rules: list[tuple[Rule, bool]]  # that may match, and whether they do whatever the arguments
    # With an obstacle, what stops every call. Without one, what stops some.
    stops: list[Stop] = field(default_factory=list)
    failing: bool = False  # the target could not be read when it was last checked
    classes: list[str] = field(default_factory=list)  # of the tool's, those that are permitted


def callable_tools(
    member: Membership, agent: str, token_ids: Sequence[str], resource: str = ""
) -> list[Answer]:
    """Through any of these tokens, on this resource or else on some. Raises Refusal for a
    resource that the gate would not accept."""
    book = rulebook.current(member.workspace_id)
    operator = replace(callers.as_caller(member), agent=agent)
    found = (credentials.standing_now(book.workspace, member.user_id, id) for id in token_ids)
    # What an OAuth token could step up to, it cannot do yet.
    tokens = [replace(token, scoped=False) for token in found if token]
    revoked = Token.objects.filter(membership=member, agent__name=agent, revoked_at__isnull=False)
    question = _Question(
        book,
        operator,
        tokens,
        resource and classification.resource_name(resource),
        [replace(operator, classes=frozenset(token.classes)) for token in revoked],
    )
    obstacle = ""
    if not callers.in_browser(member.user_id, book.workspace):
        obstacle = "revoked"
    elif any(each.kind == "agent" for each in revocations(member, agent)):
        obstacle = "agent_revoked"
    return [question.answer(tool, obstacle) for tool in book.tools.values()]


def revocations(member: Membership, agent: str) -> list[Revoked]:
    """Those of this person, this agent or a configured target, and a pause."""
    targets = rulebook.current(member.workspace_id).targets
    concerned = {("writes", ""), ("operator", member.user.username), ("agent", agent)}
    concerned.update(("target", name) for name in targets)
    in_force = revocation.in_force(member.workspace_id)
    return [each for each in in_force if (each.kind, each.name) in concerned]


@dataclass(frozen=True)
class _Question:
    book: Rulebook
    operator: Caller
    tokens: list[Caller]
    resource: str
    revoked_tokens: list[Caller]
    # A thousand tools share a few targets and a few demands.
    _lacking: dict[tuple[str, bool], list[str]] = field(default_factory=dict)
    _too_few: dict[str, str] = field(default_factory=dict)

    def answer(self, tool: Tool, obstacle: str) -> Answer:
        every = self.book.document.grants
        held = grants.held(every, self.operator, tool.target, None if tool.is_raw else tool.name)
        numbered = [(number, grant) for number, grant in enumerate(every, 1) if grant in held]
        if obstacle := obstacle or self._obstacle(tool, held):
            return Answer(tool, obstacle, numbered, [], [Stop(obstacle)])
        classes = [k for k in tool.classes if any(self._permits(t, tool, k) for t in self.tokens)]
        outcomes = [stop for klass in classes for stop in self._outcomes(tool, klass)]
        stops = list(dict.fromkeys(filter(None, outcomes)))
        if all(outcomes):
            obstacle = stops[0].obstacle
            # No rule makes a difference to the answer, so none is named.
            stops = list(dict.fromkeys(replace(stop, rule="") for stop in stops))
        matching = list(self._rules(tool, tool.classes[0] if len(tool.classes) == 1 else ""))
        failing = bool(self.book.targets[tool.target].state.error)
        return Answer(tool, obstacle, numbered, matching, stops, failing, classes)

    def _obstacle(self, tool: Tool, held: list[Grant]) -> str:
        def permitted(*askers: Caller) -> bool:
            return any(self._permits(each, tool, k) for each in askers for k in tool.classes)

        if not permitted(self.operator):
            if "operator" not in self.operator.roles:
                return "no_role"
            return "not_covered" if held else "no_grant"
        if not permitted(*self.tokens):
            return "token_revoked" if permitted(*self.revoked_tokens) else "no_token"
        return "tool_disabled" if tool.disabled else ""

    def _permits(self, caller: Caller, tool: Tool, klass: str) -> bool:
        if not permissions.may_call(caller, self.book, tool):
            return False
        if tool.rehearsed and not tool.settings.rehearse and klass != "destructive":
            return False  # Without a rehearsal every call is destructive.
        resources = self._resources(tool) or grants.NOTHING
        if tool.contract.resource is None and not tool.is_raw:
            resources = grants.UNKNOWN
        try:
            if tool.is_raw and not resources:
                # It is judged as the tool that it turns out to be, which a grant may name.
                held = grants.held(self.book.document.grants, caller, tool.target, None)
                scoped = grants.needed(klass) <= caller.classes
                return scoped and grants.cover(held, klass, resources)
            permissions.require(caller, self.book, tool, [klass], resources)
            if tool.contract.also_reads:
                permissions.require(caller, self.book, tool, ["read"], resources)
        except Refusal:
            return False
        return True

    def _outcomes(self, tool: Tool, klass: str) -> Iterator[Stop | None]:
        """What granted calls of one class may meet: None for a call that gets through."""
        try:
            calling.require_open(self.book, tool.target, writing=klass != "read")
        except Refusal as refusal:
            revoked = self.book.targets[tool.target].state.revoked_at
            yield Stop("target_revoked" if revoked else refusal.code)
            return
        matching = list(self._rules(tool, klass))
        certain = [rule for rule, always in matching if always]
        usual = self._under(certain, klass)
        yield usual or self._without_secrets(tool, klass)
        # A second such rule could only ask for more. One that denies is shown with its condition.
        for rule, always in matching:
            if not always and rule.then != "deny":
                stop = self._under([*certain, rule], klass)
                if stop and stop != usual:
                    stop = replace(stop, rule=rule.name)
                yield stop or self._without_secrets(tool, klass)

    def _under(self, matching: list[Rule], klass: str) -> Stop | None:
        """The gate's verdict on a call that these rules match."""
        holding = [rule.model_copy(update={"when": "true"}) for rule in matching]
        document = self.book.document.model_copy(update={"rules": holding, "budgets": []})
        verdict = rules.apply(document, klass, Scope({}))
        try:
            filing.require_not_denied(verdict)
        except Refusal:
            return Stop("denied")
        reason = verdict.demands and self._why_too_few(verdict.demands)
        return Stop(Code.NO_APPROVER, reason) if reason else None

    def _why_too_few(self, demands: list[Demand]) -> str:
        if (key := repr(demands)) not in self._too_few:
            request = Operation(workspace=self.book.workspace, operator_id=self.operator.user_id)
            try:
                voters.require_enough(request, demands)
                self._too_few[key] = ""
            except Refusal as refusal:
                self._too_few[key] = refusal.reason
        return self._too_few[key]

    def _without_secrets(self, tool: Tool, klass: str) -> Stop | None:
        if (key := (tool.target, klass == "read")) not in self._lacking:
            endpoint = self.book.targets[tool.target].endpoint
            self._lacking[key] = needed_secrets.lacking(endpoint, read_only=klass == "read")
        return Stop("no_secret", ", ".join(self._lacking[key])) if self._lacking[key] else None

    def _resources(self, tool: Tool) -> list[str]:
        named = tool.reader or tool.contract.resource not in (None, "none")
        return [self.resource] if self.resource and named else []

    def _rules(self, tool: Tool, klass: str) -> Iterator[tuple[Rule, bool]]:
        """A condition that needs what only a call can tell fails to evaluate."""
        known = incoming.who(self.operator, tool, "")
        del known["operation"]
        if klass:
            known["class"] = klass
        # A statement may touch other tables besides the one that was asked about.
        if (resources := self._resources(tool)) and not tool.reader:
            known["resources"] = resources
        if not tool.rehearsed:
            known["effect"] = None
        scope = Scope(known)
        for rule in self.book.document.rules:
            try:
                if scope.holds(rule.when) if tool.rehearsed else rules.holds(rule, scope):
                    yield rule, True
            except ExpressionError:
                yield rule, False
