"""Past operations, judged again under another configuration. Nothing is written or called."""

import json
import time
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from django.utils import timezone

from approvals import quorum, states
from approvals.models import Operation
from approvals.states import Status
from gateway.catalog import rulebook
from gateway.catalog.rulebook import Rulebook
from gateway.catalog.tools import Tool
from gateway.config.contracts import Contract
from gateway.config.document import Document
from gateway.config.policy import Budget
from gateway.connectors.rehearsals import Inspection
from gateway.identity.callers import Caller
from gateway.identity.models import Workspace
from gateway.operations.call import defaults
from gateway.operations.call.masking import Mask
from gateway.operations.intake import budgets
from gateway.operations.intake.arguments import Again
from gateway.policy import rules
from gateway.policy.refusals import Code

from .judging import Judgement, StateNeeded, judge

_STRICTNESS = ("allow", "approve", "deny")


@dataclass(frozen=True)
class Difference:
    operation: Operation
    was: Judgement
    would_be: Judgement
    why: str
    already: bool  # the configuration in force decides it that way too

    @property
    def looser(self) -> bool:
        was, would_be = self.was, self.would_be
        if was.decision == would_be.decision == "approve":
            return not quorum.cover(would_be.demands, was.demands)
        return _STRICTNESS.index(would_be.decision) < _STRICTNESS.index(was.decision)


@dataclass
class Simulation:
    days: int
    replayed: int = 0
    skipped: int = 0  # erased, a plan, or classified by a state that was never read
    beyond: int = 0  # in the period, but past the limit
    differences: list[Difference] = field(default_factory=list)


def preview(workspace: str, document: Document) -> Simulation:
    """Small enough for a page to wait for."""
    return run(workspace, document, days=30, limit=500, seconds=5)


def run(
    workspace: str, document: Document, *, days: int, limit: int, seconds: float = float("inf")
) -> Simulation:
    """The latest `limit` operations, oldest first, so that budgets run out as they would have."""
    deadline, since = time.monotonic() + seconds, timezone.now() - timedelta(days=days)
    past = Operation.objects.filter(workspace=workspace, created_at__gte=since)
    result = Simulation(days, beyond=past.count())
    if result.beyond > limit:
        moments = past.order_by("-created_at").values_list("created_at", flat=True)
        past = past.filter(created_at__gte=moments[limit - 1])
    proposed = _Replay(rulebook.build(Workspace.objects.get(name=workspace), document))
    in_force = _Replay(rulebook.current(workspace))
    for operation in past.select_related("payload").order_by("created_at").iterator(20):
        if time.monotonic() > deadline:
            break
        result.beyond = max(0, result.beyond - 1)
        would_be, now = proposed.judge(operation), in_force.judge(operation)
        if would_be is None:
            result.skipped += 1
            continue
        result.replayed += 1
        if str(was := _recorded(operation)) != str(would_be):
            why, already = _why(operation, was, would_be), str(now) == str(would_be)
            operation._state.fields_cache.clear()  # Lets go of the payload, which may be large.
            result.differences.append(Difference(operation, was, would_be, why, already))
    result.differences.reverse()
    result.differences.sort(key=lambda each: (each.already, not each.looser))
    return result


class _Replay:
    def __init__(self, book: Rulebook) -> None:
        self.book = book
        self.spent: Counter[tuple[str, str, datetime]] = Counter()

    def judge(self, operation: Operation) -> Judgement | None:
        # A step's demands are its plan's, so nothing says how it was judged alone.
        if (request := operation.payload.request) is None or operation.is_plan or operation.plan_id:
            return None
        given = defaults.without_defaults(request, {})  # so that the new ones apply
        call = Again(_asker(operation), self.book, operation.tool, given, operation.id)
        accounts = {each.name: _account(operation, each) for each in self.book.document.budgets}
        needs, destructive = request.get("needs"), operation.klass == "destructive"
        try:
            judgement = judge(
                call,
                before=operation.payload.before,
                spent={name: self.spent[account] for name, account in accounts.items()},
                lookup=lambda _: self._tool(operation),
                inspection=Inspection(**needs, destructive=destructive) if needs else None,
                effect=request.get("rehearsal", {}).get("measure"),
            )
        except StateNeeded:
            return None
        # What was denied and now would not be is taken to have run.
        if operation.status == Status.DENIED or operation.status not in states.NOT_RUN:
            self.spent.update({accounts[name]: n for name, n in judgement.drawn.items()})
        if operation.duplicate_of_id and judgement.decision == "allow":
            demand = rules.default_demand(self.book.document)
            return replace(judgement, decision="approve", demands=[demand])
        return judgement

    def _tool(self, operation: Operation) -> Tool | None:
        tool = self.book.tool(operation.target, operation.tool)
        # An undo, or a raw request, can reach a tool that agents do not see.
        if tool and (tool.contract.expose or tool.settings.raw or operation.undo_of_id):
            return tool
        return None


def _asker(operation: Operation) -> Caller:
    """With the groups that the operator had then."""
    operator = operation.payload.request["who"]["operator"]
    return Caller(
        workspace=operation.workspace,
        revision=0,
        user_id=operation.operator_id,
        name=operator["name"],
        roles=frozenset({"operator"}),
        groups=tuple(operator["groups"]),
        agent=operation.agent,
    )


def _account(operation: Operation, budget: Budget) -> tuple[str, str, datetime]:
    holder = budgets.holder(operation, budget)
    return budget.name, holder, budgets.period_start(budget.per, operation.created_at)


def _recorded(operation: Operation) -> Judgement:
    matched = [verdict["rule"] for verdict in operation.verdicts if verdict["matched"]]
    # Too few approvers is a fact about the people, not about the configuration.
    if operation.status == Status.DENIED and operation.code != Code.NO_APPROVER:
        return Judgement("deny", operation.code, operation.klass, matched)
    demands = quorum.load(operation.demands)
    return Judgement("approve" if demands else "allow", "", operation.klass, matched, demands)


def _why(operation: Operation, was: Judgement, would_be: Judgement) -> str:
    if would_be.refusal:
        request = operation.payload.request
        mask = Mask(Contract.model_validate(request["contract"]), json.loads(request["arguments"]))
        return str(mask.over(would_be.refusal.reason))
    reasons = [f"The rule {n} now matches." for n in would_be.rules if n not in was.rules]
    reasons += [f"The rule {n} no longer matches." for n in was.rules if n not in would_be.rules]
    if would_be.klass != was.klass:
        reasons.append(f"Its class is {would_be.klass}, not {was.klass}.")
    if was.code == Code.BUDGET_EXCEEDED:
        reasons.append("No budget stops it.")
    if not reasons and would_be.rules:
        reasons.append(f"The same rules match, with other terms: {', '.join(would_be.rules)}.")
    return " ".join(reasons) or "No rule matches, and `self_approval` changed."
