"""Ending the sessions that no process looks after. A holder ends its own."""

import asyncio
from contextlib import suppress

from django.utils import timezone

from gateway.connectors import runtime
from gateway.connectors.base import TargetError
from gateway.operations.models import TargetSession

from . import joining, rows


def run() -> None:
    now = timezone.now()
    for row in rows.live().filter(holder=None):
        if why := rows.reason_to_end(row, now - row.made_at):
            rows.end(row, why)
    if overdue := list(rows.live().filter(lease_until__lt=now)):
        runtime.run(_ask_after(overdue))


async def _ask_after(overdue: list[TargetSession]) -> None:
    async def ask(row: TargetSession) -> None:
        with suppress(TargetError):  # It is ended if its holder does not answer.
            await joining.connector_to(row.pk).ping()

    await asyncio.gather(*map(ask, overdue))
