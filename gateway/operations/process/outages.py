"""What stops this installation for a while, told apart so that callers and operators hear which."""

import errno
import sqlite3
import tempfile
import time
from contextlib import suppress
from enum import StrEnum, auto

from django.conf import settings
from django.db import Error, InterfaceError, OperationalError, connection
from django.utils.translation import gettext_noop

from gateway.vault.keyring import KeysMissing

from . import heartbeats

RETRY_AFTER = {"Retry-After": "5"}
# About what filing one ordinary operation writes.
PROBE_BYTES = 256 * 1024

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_POSTGRESQL_DISK_FULL = "53100"
# libpq gives no SQLSTATE for a refused connection. The last two are PgBouncer's.
_NO_CONNECTION_WORDS = (
    "too many clients",
    "too many connections",
    "remaining connection slots",
    "no more connections allowed",
    "query_wait_timeout",
)

_found_full_at: float | None = None


class Outage(StrEnum):
    DISK_FULL = auto()
    NO_FREE_CONNECTION = auto()
    KEYS_MISSING = auto()
    DATABASE_UNAVAILABLE = auto()

    @property
    def reason(self) -> str:
        """For anyone: it names no path."""
        return _REASONS[self]

    @property
    def advice(self) -> str:
        return f"{self.reason} It is safe to repeat the same call later."


_REASONS = {
    Outage.DISK_FULL: gettext_noop("Counterseal's disk is full."),
    Outage.NO_FREE_CONNECTION: gettext_noop("Counterseal's database has no free connection."),
    Outage.KEYS_MISSING: gettext_noop("Counterseal's keys file is missing or cannot be read."),
    Outage.DATABASE_UNAVAILABLE: gettext_noop("Counterseal's database does not answer."),
}


def behind(error: BaseException | None) -> Outage | None:
    """None for an error that waiting will not mend."""
    if isinstance(error, KeysMissing):
        return Outage.KEYS_MISSING
    if isinstance(error, OSError) and error.errno in _NO_ROOM:
        return Outage.DISK_FULL
    if not isinstance(error, OperationalError | InterfaceError):
        return None
    if _says_disk_full(error):
        return Outage.DISK_FULL
    if any(words in str(error) for words in _NO_CONNECTION_WORDS):
        return Outage.NO_FREE_CONNECTION
    return Outage.DATABASE_UNAVAILABLE


def remember(error: BaseException | None) -> None:
    """PostgreSQL's disk cannot be looked at, so a process that finds it full tells the others."""
    global _found_full_at
    if connection.vendor == "postgresql" and behind(error) is Outage.DISK_FULL:
        _found_full_at = time.monotonic()
        # A row this small mostly fits in a page that exists already.
        with suppress(Error):
            heartbeats.note_progress(Outage.DISK_FULL)
        connection.close()


def disk_is_full() -> bool:
    if (connection.vendor == "sqlite" or not settings.REDIS_URL) and _data_folder_is_full():
        return True
    if connection.vendor == "sqlite":
        return False
    if _found_full_at and time.monotonic() - _found_full_at < heartbeats.ALIVE_FOR.seconds:
        return True
    with suppress(Error):
        return heartbeats.is_recent(heartbeats.last_progress(Outage.DISK_FULL))
    return False


def _says_disk_full(error: Error) -> bool:
    cause = error.__cause__
    # SQLite reports a quota, or no room for its side files, as a plain failure to write or open.
    code = getattr(cause, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN):
        return _data_folder_is_full()
    return getattr(cause, "sqlstate", None) == _POSTGRESQL_DISK_FULL or any(
        words in str(error) for words in ("disk is full", "No space left on device")
    )


def _data_folder_is_full() -> bool:
    """By writing, since a count of free blocks knows nothing of quotas or inodes."""
    try:
        with tempfile.TemporaryFile(dir=settings.DATA_DIR) as file:
            file.write(bytes(PROBE_BYTES))
    except OSError as error:
        return error.errno in _NO_ROOM
    return False
