"""Refusals that anyone can cause at will: the first few are recorded, the rest counted."""

import asyncio
from dataclasses import dataclass
from typing import Any

from audit import events
from gateway.operations.process import request_id

from . import journal

WINDOW_SECONDS = 10
RECORDED_IN_A_WINDOW = 5
Key = tuple[str, tuple[tuple[str, Any], ...]]


@dataclass
class _Window:
    timer: asyncio.TimerHandle
    seen: int = 0


_windows: dict[Key, _Window] = {}


async def record(workspace: str, **fields: Any) -> None:
    """`fields` must come from a small set: each combination has a window of its own."""
    key = (workspace, tuple(fields.items()))
    if key not in _windows:
        _windows[key] = _Window(asyncio.get_running_loop().call_later(WINDOW_SECONDS, _close, key))
    window = _windows[key]
    window.seen += 1
    if window.seen <= RECORDED_IN_A_WINDOW:
        await _write(workspace, request_id=request_id.current() or None, count=1, **fields)


async def flush() -> None:
    await asyncio.gather(*filter(None, map(_close, list(_windows))), return_exceptions=True)


def _close(key: Key) -> asyncio.Future[None] | None:
    window = _windows.pop(key)
    window.timer.cancel()
    rest = window.seen - RECORDED_IN_A_WINDOW
    return _write(key[0], count=rest, **dict(key[1])) if rest > 0 else None


def _write(workspace: str, **fields: Any) -> asyncio.Future[None]:
    return journal.write(events.draft(workspace, "refused", decision="deny", **fields))
