"""Budgets. The workspace's write lock makes checking and reserving one step."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Sum
from django.utils import timezone

from approvals.models import Operation, Reservation
from gateway.catalog.rulebook import Rulebook
from gateway.config.policy import Budget
from gateway.policy.refusals import Code, Refusal


@dataclass(frozen=True)
class Balance:
    name: str
    per: str
    by: str
    currency: str | None  # None for a count
    limit: int
    left: int


def shares(operation: Operation, budgets: list[Budget]) -> list[Reservation]:
    """What the operation takes of each budget, unsaved. Raises Refusal if one cannot give it."""
    return [_share(operation, budget) for budget in budgets]


def balances(operation: Operation, book: Rulebook) -> list[Balance]:
    """What is left of the budgets that this operation draws on, with it counted."""
    drawing = operation.steps.all() if operation.is_plan else [operation]
    names = set(Reservation.objects.filter(operation__in=drawing).values_list("budget", flat=True))
    return [_balance(operation, budget) for budget in book.document.budgets if budget.name in names]


def draw(budget: Budget, minor: int | None, paid_in: str, left: int) -> int:
    """What a call of this amount takes of a budget. Raises Refusal if it cannot give it."""
    currency = budget.limit.currency
    if currency and (minor is None or paid_in != currency):
        reason = f"The budget {budget.name!r} covers only amounts in {currency}."
        raise Refusal(Code.BUDGET_EXCEEDED, reason, rules=(budget.name,))
    quantity = (minor or 0) if currency else 1
    if quantity > left:
        from approvals.preview import money  # Babel is slow to load, and only this needs it.

        rest = money.exact(left, currency) if currency else f"{left} calls"
        reason = f"The budget {budget.name!r} has {rest} left this {budget.per} (UTC)."
        raise Refusal(Code.BUDGET_EXCEEDED, reason, rules=(budget.name,))
    return quantity


def _share(operation: Operation, budget: Budget) -> Reservation:
    left = _balance(operation, budget).left
    quantity = draw(budget, operation.amount_minor, operation.currency, left)
    return Reservation(
        workspace=operation.workspace,
        operation=operation,
        budget=budget.name,
        holder=holder(operation, budget),
        unit=budget.limit.unit,
        quantity=quantity,
    )


def _balance(operation: Operation, budget: Budget) -> Balance:
    limit = budget.limit.quantity
    taken = Reservation.objects.filter(
        workspace=operation.workspace,
        budget=budget.name,
        holder=holder(operation, budget),
        unit=budget.limit.unit,
        made_at__gte=period_start(budget.per, timezone.now()),
    ).aggregate(total=Sum("quantity", default=0))["total"]
    left = max(0, limit - taken)
    return Balance(budget.name, budget.per, budget.by, budget.limit.currency, limit, left)


def holder(operation: Operation, budget: Budget) -> str:
    name = {"operator": operation.operator_id, "agent": operation.agent}.get(budget.by, "")
    return f"{budget.by}:{name}"


def period_start(per: str, moment: datetime) -> datetime:
    hour = moment.replace(minute=0, second=0, microsecond=0)
    return {"hour": hour, "day": hour.replace(hour=0), "month": hour.replace(day=1, hour=0)}[per]
