"""Whether accepted work is being done: one judgement for `/readyz`, `doctor` and the metrics."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum, auto

from django.conf import settings
from django.utils import timezone

from approvals.models import Operation
from gateway.operations.execution import due
from gateway.operations.process import database, heartbeats, outages
from gateway.operations.process.outages import Outage
from gateway.vault.keyring import KeysMissing

STALLED_AFTER = timedelta(seconds=30)


class Stall(StrEnum):
    NO_WORKER = auto()
    SWEEP_STOPPED = auto()
    WORK_STALLED = auto()


PROBLEMS = (*Outage, *Stall)


@dataclass
class Report:
    database: bool = False
    worker: bool = False
    last_sweep_at: datetime | None = None
    seconds_since_sweep: float | None = None
    oldest_due_seconds: float | None = None
    problems: list[Outage | Stall] = field(default_factory=list)


def examine() -> Report:
    try:
        report = _progress()
    except database.UNAVAILABLE as error:
        report = Report(problems=[outages.behind(error) or Outage.DATABASE_UNAVAILABLE])
    if Outage.DISK_FULL not in report.problems and outages.disk_is_full():
        report.problems.append(Outage.DISK_FULL)
    try:
        settings.KEYRING.check()
    except KeysMissing:
        report.problems.append(Outage.KEYS_MISSING)
    return report


def _progress() -> Report:
    swept, now = heartbeats.last_progress("sweep"), timezone.now()
    waited = _longest_wait(now)
    worker = bool(heartbeats.alive("worker"))
    # An installation that never had a scheduler has neither note, and is not blamed for it.
    expected = swept or heartbeats.last_progress("scheduler")
    found = {
        Stall.NO_WORKER: not worker,
        Stall.SWEEP_STOPPED: expected and not heartbeats.is_recent(expected, STALLED_AFTER),
        Stall.WORK_STALLED: waited >= STALLED_AFTER and not _workers_are_busy(now),
    }
    return Report(
        database=True,
        worker=worker,
        last_sweep_at=swept,
        seconds_since_sweep=_seconds(now - swept) if swept else None,
        oldest_due_seconds=_seconds(waited),
        problems=[stall for stall, holds in found.items() if holds],
    )


def _longest_wait(now: datetime) -> timedelta:
    oldest = Operation.objects.filter(pk__in=[pk for pk, _ in due.oldest(1)])
    return now - (oldest.values_list("due_at", flat=True).first() or now)


def _workers_are_busy(now: datetime) -> bool:
    if heartbeats.is_recent(heartbeats.last_progress("work"), STALLED_AFTER):
        return True
    # A lease that ends later than any could was given before the clock was set back.
    latest = now + timedelta(seconds=settings.LEASE_SECONDS) + STALLED_AFTER
    return Operation.objects.filter(lease_until__gt=now, lease_until__lte=latest).exists()


def _seconds(span: timedelta) -> float:
    return round(max(span.total_seconds(), 0), 1)
