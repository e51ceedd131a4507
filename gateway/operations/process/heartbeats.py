"""Signs of life and of progress, for `/readyz`, `doctor` and the metrics."""

import os
import socket
import time
from datetime import datetime, timedelta

from django.db.models import Q
from django.utils import timezone

from gateway.operations.models import Heartbeat

EVERY_SECONDS = 5
ALIVE_FOR = timedelta(seconds=20)
# Hosts' clocks differ a little. A sign from further ahead was left before a clock was set back.
CLOCK_SKEW = timedelta(seconds=5)
NOTE_EVERY_SECONDS = 2
_PROGRESS = "progress"

_noted_at: dict[str, float] = {}


def _host() -> str:
    return f"{socket.gethostname()[:100]}:"


def _process() -> str:
    return f"{_host()}{os.getpid()}"


def _recent() -> Q:
    now = timezone.now()
    return Q(seen_at__range=(now - ALIVE_FOR, now + CLOCK_SKEW))


def is_recent(at: datetime | None, within: timedelta = ALIVE_FOR) -> bool:
    return at is not None and -CLOCK_SKEW <= timezone.now() - at <= within


def beat(role: str) -> None:
    now = timezone.now()
    if not Heartbeat.objects.filter(process=_process()).update(seen_at=now, role=role):
        Heartbeat.objects.exclude(role=_PROGRESS).exclude(_recent()).delete()
        Heartbeat.objects.create(process=_process(), role=role, seen_at=now)


def stop() -> None:
    Heartbeat.objects.filter(process=_process()).delete()


def alive(role: str, *, on_this_host: bool = False) -> int:
    beating = Heartbeat.objects.filter(_recent(), role=role)
    return (beating.filter(process__startswith=_host()) if on_this_host else beating).count()


def note_progress(what: str) -> None:
    """Cheap to call often. Call it outside a transaction: all processes share the row."""
    now = time.monotonic()
    if what in _noted_at and 0 <= now - _noted_at[what] < NOTE_EVERY_SECONDS:
        return
    _noted_at[what] = now
    row = Heartbeat(process=f"{_PROGRESS}/{what}", role=_PROGRESS, seen_at=timezone.now())
    Heartbeat.objects.bulk_create(
        [row], update_conflicts=True, unique_fields=["process"], update_fields=["seen_at"]
    )


def last_progress(what: str) -> datetime | None:
    noted = Heartbeat.objects.filter(process=f"{_PROGRESS}/{what}")
    return noted.values_list("seen_at", flat=True).first()
