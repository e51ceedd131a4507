"""What an operator can do through an agent, and why. Every answer is the gate's own functions'."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from gateway.catalog import rulebook
from gateway.catalog.rulebook import Rulebook
from gateway.catalog.tools import Tool
from gateway.config.expressions import ExpressionError, Scope
from gateway.config.policy import Grant, Rule
from gateway.identity import callers, credentials
from gateway.identity.callers import Caller
from gateway.identity.models import Membership
from gateway.operations.call import incoming
from gateway.operations.checks import permissions
from gateway.operations.intake import classification
from gateway.operations.upstream import calling
from gateway.policy import grants
from gateway.policy.refusals import Refusal


@dataclass(frozen=True)
class Answer:
    tool: Tool
    # Empty when it can be called. Else `revoked`, `no_role`, `no_grant`, `not_covered`,
    # `no_token`, `denied`, or the code of the gate's refusal.
    obstacle: str
    grants: list[tuple[int, Grant]]  # that apply, numbered from 1 as in the configuration
    rules: list[tuple[Rule, bool]]  # that may match, and whether they do whatever the arguments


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
    question = _Question(
        book, operator, tokens, resource and classification.resource_name(resource)
    )
    revoked = not callers.in_browser(member.user_id, book.workspace)
    return [question.answer(tool, revoked) for tool in book.tools.values()]


@dataclass(frozen=True)
class _Question:
    book: Rulebook
    operator: Caller
    tokens: list[Caller]
    resource: str

    def answer(self, tool: Tool, revoked: bool) -> Answer:
        every = self.book.document.grants
        held = grants.held(every, self.operator, tool.target, None if tool.is_raw else tool.name)
        obstacle = "revoked" if revoked else self._obstacle(tool, held)
        rules = [] if obstacle else list(self._rules(tool))
        if any(always and rule.then == "deny" for rule, always in rules):
            obstacle = "denied"
        numbered = [(number, grant) for number, grant in enumerate(every, 1) if grant in held]
        return Answer(tool, obstacle, numbered, rules)

    def _obstacle(self, tool: Tool, held: list[Grant]) -> str:
        if not self._permits(self.operator, tool):
            if "operator" not in self.operator.roles:
                return "no_role"
            return "not_covered" if held else "no_grant"
        if not any(self._permits(token, tool) for token in self.tokens):
            return "no_token"
        try:
            calling.require_open(self.book, tool.target, writing="read" not in tool.classes)
        except Refusal as refusal:
            return refusal.code
        return "tool_disabled" if tool.disabled else ""

    def _permits(self, caller: Caller, tool: Tool) -> bool:
        if not permissions.may_call(caller, self.book, tool):
            return False
        resources = self._resources(tool) or grants.NOTHING
        try:
            if resources:
                permissions.require(caller, self.book, tool, tool.classes, resources)
            if tool.contract.also_reads:
                permissions.require(caller, self.book, tool, ["read"], resources)
        except Refusal:
            return False
        return True

    def _resources(self, tool: Tool) -> list[str]:
        named = self.resource and tool.contract.resource not in (None, "none")
        return [self.resource] if named else []

    def _rules(self, tool: Tool) -> Iterator[tuple[Rule, bool]]:
        """A condition that needs what only a call can tell fails to evaluate."""
        known = incoming.who(self.operator, tool, "")
        del known["operation"]
        if len(tool.classes) == 1:
            known["class"] = tool.classes[0]
        if resources := self._resources(tool):
            known["resources"] = resources
        scope = Scope(known)
        for rule in self.book.document.rules:
            try:
                if scope.holds(rule.when):
                    yield rule, True
            except ExpressionError:
                yield rule, False
