"""The outbox's names for devices.

Each device is a channel of its own, so one whose push service hangs delays no other. Each kind of
note has a further one, so that it is never collapsed with requests. No configured channel's name
holds a colon.
"""

from datetime import timedelta

QUIET_PERIOD = timedelta(seconds=30)
_PREFIX = "push:"


def name(device_id: str, note: str = "") -> str:
    return f"{_PREFIX}{device_id}:{note}"


def is_push(channel: str) -> bool:
    return channel.startswith(_PREFIX)


def device_and_note(channel: str) -> tuple[str, str]:
    device_id, _, note = channel.removeprefix(_PREFIX).partition(":")
    return device_id, note
