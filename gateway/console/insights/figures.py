"""The numbers behind the page. The database counts; nothing sealed is opened."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any

from django.db.models import Count, DurationField, ExpressionWrapper, F, Q, QuerySet

from approvals.models import Operation
from approvals.states import Status
from audit import chain, export
from audit.search import Search
from gateway.policy.refusals import Code

Operations = QuerySet[Operation]
Counts = dict[str, Any]

TOP = 10
# A tool is suggested for a standing approval from this many approvals without an objection.
ENOUGH = 5
EVENTS_SEARCHED = 500_000
REFUSALS_READ = 10_000
OUTCOMES = (Status.VERIFIED, Status.UNVERIFIED, Status.FAILED, Status.UNKNOWN, Status.MISMATCH)

_BY_PEOPLE = Q(decided_at__isnull=False, standing=None)
_APPROVED = _BY_PEOPLE & ~Q(status=Status.REJECTED)
_ANSWERS = {
    "approved": Count("pk", filter=_APPROVED & Q(revision=1)),
    "edited": Count("pk", filter=_APPROVED & Q(revision__gt=1)),
    "rejected": Count("pk", filter=Q(status=Status.REJECTED)),
    "expired": Count("pk", filter=Q(status=Status.EXPIRED, decided_at=None)),
}


@dataclass(frozen=True)
class Violations:
    counts: Counter[tuple[str, str]]  # by agent and tool
    complete: bool


def waits(operations: Operations, edges: list[timedelta]) -> tuple[list[int], timedelta | None]:
    """How many were decided within each span that the edges bound, and the median."""
    wait = ExpressionWrapper(F("decided_at") - F("created_at"), DurationField())
    decided = operations.filter(_BY_PEOPLE).annotate(wait=wait)
    below = {f"below{n}": Count("pk", filter=Q(wait__lt=edge)) for n, edge in enumerate(edges)}
    found = decided.aggregate(**below, total=Count("pk"))
    total = found["total"]
    spans = [high - low for low, high in pairwise([0, *(found[key] for key in below), total])]
    ordered = decided.order_by("wait").values_list("wait", flat=True)
    middle = list(ordered[(total - 1) // 2 : total // 2 + 1]) if total else []
    return spans, sum(middle, timedelta()) / len(middle) if middle else None


def answer_totals(operations: Operations) -> Counts:
    return _answered(operations).aggregate(**_ANSWERS)


def answers(operations: Operations, *by: str) -> list[Counts]:
    grouped = _answered(operations).values(*by).annotate(**_ANSWERS, total=Count("pk"))
    return [dict(row) for row in grouped.order_by("-total", *by)[:TOP]]


def outcome_totals(operations: Operations) -> Counts:
    return _sent(operations).aggregate(**_by_outcome())


def outcomes(operations: Operations) -> list[Counts]:
    """Tools with trouble come first, so that none hides behind busier ones."""
    trouble = Count("pk", filter=Q(status__in=(Status.UNKNOWN, Status.MISMATCH)))
    grouped = _sent(operations).values("target", "tool")
    counted = grouped.annotate(**_by_outcome(), trouble=trouble, total=Count("pk"))
    return [dict(row) for row in counted.order_by("-trouble", "-total", "target", "tool")[:TOP]]


def always_approved(operations: Operations) -> list[Counts]:
    doubts = Q(status__in=(Status.REJECTED, Status.MISMATCH, Status.UNKNOWN)) | Q(revision__gt=1)
    grouped = (
        operations.exclude(klass="destructive")
        .values("target", "tool")
        .annotate(approved=Count("pk", filter=_APPROVED), doubts=Count("pk", filter=doubts))
        .filter(approved__gte=ENOUGH, doubts=0)
    )
    # One that ran can lend its terms to a standing approval.
    ran = operations.filter(_APPROVED, status__in=(Status.VERIFIED, Status.UNVERIFIED))
    ran = ran.exclude(klass="destructive").order_by("created_at")
    return [
        {**row, "latest": ran.filter(target=row["target"], tool=row["tool"]).last()}
        for row in grouped.order_by("-approved", "target", "tool")[:TOP]
    ]


def violations(workspace: str, since: datetime) -> Violations:
    """Agents' calls outside their grants or their token. Only the audit knows of them."""
    size, _ = chain.head(workspace)
    first, in_period = max(0, size - EVENTS_SEARCHED), Search(since=since).events(workspace)
    codes = Q(line__contains=f'"code":"{Code.FORBIDDEN}"')
    codes |= Q(line__contains=f'"code":"{Code.INSUFFICIENT_SCOPE}"')
    refused = in_period.filter(codes, seq__gt=first, kind="refused").order_by("-seq")
    found = list(map(export.readable, refused.values_list("line", flat=True)[:REFUSALS_READ]))
    counts = Counter(
        (event["agent"], f"{event['target']} {event['tool']}")
        for event in found
        if {"agent", "target", "tool"} <= event.keys()
    )
    cut_short = len(found) == REFUSALS_READ or in_period.filter(seq=first).exists()
    return Violations(counts, complete=not cut_short)


def _answered(operations: Operations) -> Operations:
    unanswered = Q(status=Status.EXPIRED, decided_at=None) & ~Q(audience="")
    return operations.filter(_BY_PEOPLE | unanswered)


def _sent(operations: Operations) -> Operations:
    return operations.filter(status__in=OUTCOMES).exclude(klass="read")


def _by_outcome() -> dict[str, Count]:
    return {status.value: Count("pk", filter=Q(status=status)) for status in OUTCOMES}
