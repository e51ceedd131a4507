"""Paging that costs the same however deep: a page starts after the last row of the one before."""

from datetime import datetime
from typing import TypeVar

from django.db.models import Q, QuerySet

from approvals.models import Operation, StandingApproval

Row = TypeVar("Row", Operation, StandingApproval)
Position = tuple[datetime, str]  # a row's `created_at` and id


def after(
    rows: QuerySet[Row], position: Position | None, *, oldest_first: bool = False
) -> QuerySet[Row]:
    """The rows in order, from the one that follows the position."""
    beyond, sign = ("gt", "") if oldest_first else ("lt", "-")
    if position:
        moment, pk = position
        later = Q(**{f"created_at__{beyond}": moment}) | Q(**{f"pk__{beyond}": pk})
        rows = rows.filter(later, **{f"created_at__{beyond}e": moment})
    return rows.order_by(f"{sign}created_at", f"{sign}pk")
