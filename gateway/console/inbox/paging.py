"""One page of a list, and the cursor for the next."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Generic

from django.core.exceptions import BadRequest
from django.db.models import QuerySet

from approvals.models import Operation, StandingApproval
from gateway.operations.reports import keyset
from gateway.operations.reports.keyset import Row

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
    must_stop: Callable[[], bool] | None = None,
) -> Page[Row]:
    rows = keyset.after(rows, _position(after) if after else None, oldest_first=oldest_first)
    found: list[Row] = []
    for read, row in enumerate(rows[: MOST_SEARCHED if keep else SIZE + 1].iterator(200), 1):
        if keep is None or keep(row):
            if len(found) == SIZE:
                return Page(found, _cursor(found[-1]))
            found.append(row)
        if read == MOST_SEARCHED or (must_stop and must_stop()):
            return Page(found, _cursor(row), searched_to=row.created_at)
    return Page(found)


def _position(cursor: str) -> keyset.Position:
    if not (match := _CURSOR.fullmatch(cursor)):
        raise BadRequest("Not a page cursor.")
    return _EPOCH + int(match[1]) * _TICK, match[2]


def _cursor(row: Operation | StandingApproval) -> str:
    return f"{(row.created_at - _EPOCH) // _TICK}.{row.pk}"
