"""A plan's steps, as one caller may see them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from approvals.models import Operation
from approvals.types import Json
from gateway.identity.callers import Caller

from . import review, review_context
from .review import Review


@dataclass(frozen=True)
class Step:
    operation: Operation
    review: Review
    inverse: "Step | None" = None

    @property
    def number(self) -> int:
        return abs(self.operation.position or 0)

    def as_json(self) -> Json:
        told = {"operation_id": self.operation.pk, "status": str(self.operation.shown_status)}
        inverse = self.inverse.as_json() if self.inverse else None
        return {
            **told,
            "digest": self.operation.digest,
            **self.review.as_json(),
            "inverse": inverse,
        }


def steps(caller: Caller, plan: Operation) -> list[Step]:
    """In as many queries as one step takes."""
    rows = list(plan.steps.select_related("payload", "operator").order_by("position"))
    seen = {
        row.position: Step(row, each)
        for row, each in zip(rows, review.of_each(caller, rows), strict=True)
    }
    return [
        Step(step.operation, step.review, seen.get(-step.number))
        for position, step in seen.items()
        if position == step.number
    ]


def totals(found: Sequence[Step]) -> list[Json]:
    """One for each currency."""
    sums: Counter[str] = Counter()
    for step in found:
        if step.operation.currency:
            sums[step.operation.currency] += step.operation.amount_minor or 0
    return [{"minor": minor, "currency": currency} for currency, minor in sums.items()]


def preview(caller: Caller, operation: Operation) -> Json:
    """The review page's fields, with those of each step if it is a plan."""
    fields = review.of(caller, operation).as_json()
    reused = review_context.tokens_reused([operation]).get(operation.token_id)
    fields["token_reused_at"] = reused and reused.isoformat()
    if not operation.is_plan:
        return fields
    found = steps(caller, operation)
    return {**fields, "steps": [step.as_json() for step in found], "totals": totals(found)}
