"""Rules: all that match apply, and the strictest wins."""

from dataclasses import dataclass
from datetime import timedelta
from itertools import compress
from typing import Any, Literal, TypeVar

from approvals.quorum import Demand
from gateway.config.document import Document
from gateway.config.expressions import ExpressionError, Scope
from gateway.config.policy import Budget, Rule

from .refusals import Code, Refusal

Item = TypeVar("Item", Rule, Budget)

# What is asked when no rule says how.
DEFAULT = Rule(name="default", when="true", then="approve")
NO_EFFECT = {"rows": None, "tables": None}


@dataclass(frozen=True)
class Verdict:
    outcome: Literal["allow", "approve", "deny"]
    rules: list[Rule]  # all of them, in the file's order
    matched: list[Rule]
    demands: list[Demand]
    budgets: list[Budget]

    @property
    def names(self) -> list[str]:
        return [rule.name for rule in self.matched]

    @property
    def expires(self) -> timedelta:
        return min(rule.expires for rule in self._holding)

    @property
    def handle_ttl(self) -> timedelta:
        return min(rule.handle_ttl for rule in self._holding)

    @property
    def release(self) -> str:
        by_requester = any(rule.release == "requester" for rule in self._holding)
        return "requester" if by_requester else "automatic"

    def explained(self) -> list[dict[str, Any]]:
        names = set(self.names)
        return [
            {"rule": rule.name, "when": rule.when, "then": rule.then, "matched": rule.name in names}
            for rule in self.rules
        ]

    @property
    def _holding(self) -> list[Rule]:
        return [rule for rule in self.matched if rule.then == "approve"] or [DEFAULT]


def apply(document: Document, klass: str, scope: Scope) -> Verdict:
    matched = _matching("rule", document.rules, scope)
    budgets = _matching("budget", document.budgets, scope)
    said = {rule.then for rule in matched}
    if "deny" in said:
        return Verdict("deny", document.rules, matched, [], budgets)
    demands = [demand(document, rule) for rule in matched if rule.then == "approve"]
    # `allow` frees a write and nothing more: `operate` and `destructive` always wait.
    if not demands and (klass == "read" or (klass == "write" and "allow" in said)):
        return Verdict("allow", document.rules, matched, [], budgets)
    demands = demands or [default_demand(document)]
    return Verdict("approve", document.rules, matched, demands, budgets)


def holds(item: Rule | Budget, scope: Scope) -> bool:
    """Without a rehearsal `effect` is null, and so is each of its fields."""
    try:
        return scope.holds(item.when)
    except ExpressionError:
        if scope.variables.get("effect") is not None:
            raise
        return scope.plus({"effect": NO_EFFECT}).holds(item.when)


def default_demand(document: Document) -> Demand:
    return Demand(rule="", self_approval=document.self_approval)


def demand(document: Document, rule: Rule) -> Demand:
    return Demand(
        rule=rule.name,
        groups=rule.approvers,
        quorum=rule.quorum,
        self_approval=document.self_approval if rule.self_approval is None else rule.self_approval,
        second_factor=rule.second_factor,
        signature=rule.signature,
        remind=rule.remind.total_seconds() if rule.remind else None,
        escalate_after=rule.escalate.after.total_seconds() if rule.escalate else None,
        escalate_to=rule.escalate.to if rule.escalate else [],
    )


_demand = demand  # its released name


def _matching(kind: str, items: list[Item], scope: Scope) -> list[Item]:
    try:
        held = scope.each_holds(tuple(item.when for item in items)) if items else []
    except ExpressionError:
        held = [_holds(kind, item, scope) for item in items]  # to name the one that fails
    return list(compress(items, held))


def _holds(kind: str, item: Rule | Budget, scope: Scope) -> bool:
    try:
        return holds(item, scope)
    except ExpressionError as error:
        reason = f"The {kind} {item.name!r} could not be evaluated for this call. Tell an admin."
        raise Refusal(Code.POLICY_ERROR, reason, rules=(item.name,)) from error
