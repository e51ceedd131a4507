"""One call through the gate's own steps, with no database, target or record."""

from collections.abc import Coroutine, Mapping
from dataclasses import dataclass, field
from typing import Any

from approvals.quorum import Demand
from approvals.types import Json
from gateway.config.expressions import ExpressionError, Scope
from gateway.config.policy import Budget, Rule
from gateway.connectors.rehearsals import Inspection
from gateway.operations.call.incoming import Call
from gateway.operations.intake import budgets, effects, filing, gate
from gateway.policy import rules
from gateway.policy.refusals import Refusal


class StateNeeded(Exception):
    """The contract classifies by the target's state, and none was given."""


class InspectionNeeded(StateNeeded):
    """Only the target can name the call's resources, and they were not given."""


@dataclass(frozen=True)
class Judgement:
    decision: str  # allow, approve or deny
    code: str = ""
    klass: str = ""
    rules: list[str] = field(default_factory=list)  # that matched
    demands: list[Demand] = field(default_factory=list)
    drawn: dict[str, int] = field(default_factory=dict)  # by budget
    refusal: Refusal | None = None

    def __str__(self) -> str:
        if self.decision == "approve":
            return "approve by " + " and ".join(dict.fromkeys(map(_in_words, self.demands)))
        return f"deny ({self.code})" if self.code else self.decision


def judge(
    call: Call,
    *,
    before: Json | None,
    spent: Mapping[str, int],
    lookup: gate.Lookup,
    inspection: Inspection | None = None,
    effect: Json | None = None,
) -> Judgement:
    """`before` stands in for the target's state, `spent` for what each budget has given.

    `inspection` and `effect` stand in for what the target would say of the call.
    """

    async def given_state(_: Call) -> Json:
        if before is None:
            raise StateNeeded
        return before

    try:
        gate.find_tool(call, lookup)
        _without_waiting(gate.examine(call, given_state, offline=True))
        if call.tool.reader:
            if inspection is None:
                raise InspectionNeeded
            effects.adopt(call, inspection)
            call.effect = effect
        verdict = gate.apply_rules(call)
        filing.require_not_denied(verdict)
        drawn = {each.name: _draw(call, each, spent.get(each.name, 0)) for each in verdict.budgets}
    except Refusal as refusal:
        matched = call.verdict.names if call.verdict else []
        return Judgement("deny", refusal.code, call.klass, matched, refusal=refusal)
    return Judgement(verdict.outcome, "", call.klass, verdict.names, verdict.demands, drawn)


def explain(call: Call, judgement: Judgement) -> list[str]:
    """What the gate found out, then each rule and budget. It may quote the arguments."""
    lines, refusal, document = [], judgement.refusal, call.book.document
    if call.klass:
        amount = ", amount {minor} {currency}".format(**call.amount) if call.amount else ""
        lines.append(f"class {call.klass}, resources {list(call.resources or ())}{amount}")
    if call.effect:
        lines.append("effect.rows {rows}, effect.tables {tables}".format(**call.effect))
    if call.verdict or (refusal and refusal.rules):
        scope = call.scope
        lines += [f"rule {r.name} ({r.then}): {_result(r, scope)}" for r in document.rules]
        lines += [f"budget {b.name}: {_result(b, scope)}" for b in document.budgets]
    if any(not demand.rule for demand in judgement.demands):
        lines.append(f"no rule frees it or says who approves, so this {call.klass} waits")
    if refusal:
        lines.append(f"refused: {refusal.reason}")
        if refusal.__cause__:
            lines.append(f"cause: {refusal.__cause__}")
    return [*lines, f"decision: {judgement}"]


def _result(item: Rule | Budget, scope: Scope) -> str:
    try:
        return f"{'matches' if rules.holds(item, scope) else 'does not match'}: {item.when}"
    except ExpressionError:
        return f"cannot be evaluated: {item.when}"


def _draw(call: Call, budget: Budget, spent: int) -> int:
    amount = call.amount or {"minor": None, "currency": ""}
    left = max(0, budget.limit.quantity - spent)
    return budgets.draw(budget, amount["minor"], amount["currency"], left)


def _in_words(demand: Demand) -> str:
    notes = {
        "with a second factor": demand.second_factor,
        "the operator included": demand.self_approval,
        f"later also {' or '.join(sorted(demand.escalate_to))}": demand.escalate_to,
    }
    among = " or ".join(sorted(demand.groups)) if demand.groups else "any approvers"
    return ", ".join([f"{demand.quorum} of {among}", *(note for note in notes if notes[note])])


def _without_waiting(steps: Coroutine[Any, Any, None]) -> None:
    """With no event loop, so a step that reached for the network could not succeed."""
    try:
        steps.send(None)
    except StopIteration:
        return
    steps.close()
    raise RuntimeError("A step of the gate waited for something during a trial.")
