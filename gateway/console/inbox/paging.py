"""Pages that cost the same however deep: each starts after the last row of the one before."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Generic, TypeVar

from django.core.exceptions import BadRequest
from django.db.models import Q, QuerySet

from approvals.models import Operation, StandingApproval

Row = TypeVar("Row", Operation, StandingApproval)

SIZE = 50
# Content is encrypted, so a search has to read rows. It reads this many, then offers to go on.
MOST_SEARCHED = 2_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)
_CURSOR = re.compile(r"(\d{1,17})\.(\w{1,32})", re.ASCII)


@dataclass(frozen=True)
class Page(Generic[Row]):
    rows: list[Row]
    after: str | None = None
    searched_to: datetime | None = None


def page(
    rows: QuerySet[Row],
    after: str | None,
    *,
    oldest_first: bool = False,
    keep: Callable[[Row], bool] | None = None,
) -> Page[Row]:
    beyond, sign = ("gt", "") if oldest_first else ("lt", "-")
    if after:
        if not (match := _CURSOR.fullmatch(after)):
            raise BadRequest("Not a page cursor.")
        moment = _EPOCH + int(match[1]) * _TICK
        later = Q(**{f"created_at__{beyond}": moment}) | Q(**{f"pk__{beyond}": match[2]})
        rows = rows.filter(later, **{f"created_at__{beyond}e": moment})
    rows = rows.order_by(f"{sign}created_at", f"{sign}pk")
    found: list[Row] = []
    for read, row in enumerate(rows[: MOST_SEARCHED if keep else SIZE + 1].iterator(200), 1):
        if keep is None or keep(row):
            if len(found) == SIZE:
                return Page(found, _cursor(found[-1]))
            found.append(row)
        if read == MOST_SEARCHED:
            return Page(found, _cursor(row), searched_to=row.created_at)
    return Page(found)


def _cursor(row: Operation | StandingApproval) -> str:
    return f"{(row.created_at - _EPOCH) // _TICK}.{row.pk}"
