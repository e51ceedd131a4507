"""Signs of life, for `/readyz` and `doctor`."""

import os
import socket
from datetime import timedelta

from django.utils import timezone

from gateway.operations.models import Heartbeat

EVERY_SECONDS = 5
ALIVE_FOR = timedelta(seconds=20)


def _host() -> str:
    return f"{socket.gethostname()[:100]}:"


def _process() -> str:
    return f"{_host()}{os.getpid()}"


def beat(role: str) -> None:
    now = timezone.now()
    if not Heartbeat.objects.filter(process=_process()).update(seen_at=now, role=role):
        Heartbeat.objects.filter(seen_at__lt=now - ALIVE_FOR).delete()
        Heartbeat.objects.create(process=_process(), role=role, seen_at=now)


def stop() -> None:
    Heartbeat.objects.filter(process=_process()).delete()


def alive(role: str, *, on_this_host: bool = False) -> int:
    beating = Heartbeat.objects.filter(role=role, seen_at__gte=timezone.now() - ALIVE_FOR)
    return (beating.filter(process__startswith=_host()) if on_this_host else beating).count()
