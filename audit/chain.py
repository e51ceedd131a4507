"""One chain a workspace, and the lock under which it and everything else is written."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, NewType

from django.db import connection, transaction
from django.db.backends.utils import CursorWrapper

from audit import lines

Draft = NewType("Draft", dict[str, Any])

_HEAD = "SELECT seq, hash FROM audit_event WHERE workspace = %s ORDER BY seq DESC LIMIT 1"
_INSERT = "INSERT INTO audit_event (workspace, seq, time, kind, operation, hash, line) VALUES "
_ROW = "(%s, %s, %s, %s, %s, %s, %s)"
_ROWS_A_STATEMENT = 128  # Older SQLite takes 999 parameters.


@contextmanager
def writing(workspace: str) -> Iterator[None]:
    """A transaction that holds the workspace's one write lock. May be nested."""
    with transaction.atomic():
        _lock(workspace)
        yield


def append(workspace: str, drafts: Sequence[Draft]) -> None:
    """Give the drafts their places, all or none."""
    if any(draft["workspace"] != workspace for draft in drafts):
        raise ValueError("An event was drafted for another workspace.")
    if not drafts:
        return
    with transaction.atomic(savepoint=False), connection.cursor() as cursor:
        _lock(workspace)
        seq, prev = _head(cursor, workspace)
        now = datetime.now(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
        for start in range(0, len(drafts), _ROWS_A_STATEMENT):
            batch = drafts[start : start + _ROWS_A_STATEMENT]
            values: list[Any] = []
            for draft in batch:
                seq += 1
                event = {**draft, "v": lines.VERSION, "seq": seq, "time": now, "prev": prev}
                prev = event["hash"] = lines.hash_of(event)
                line = lines.encode(event).decode()
                operation = event.get("operation", "").replace("\x00", "")
                values += (workspace, seq, now, event["kind"], operation, prev, line)
            cursor.execute(_INSERT + ", ".join([_ROW] * len(batch)), values)


def head(workspace: str) -> tuple[int, str]:
    """The number and hash of the latest event."""
    with connection.cursor() as cursor:
        return _head(cursor, workspace)


def _head(cursor: CursorWrapper, workspace: str) -> tuple[int, str]:
    cursor.execute(_HEAD, [workspace])
    seq, latest = cursor.fetchone() or (0, lines.GENESIS)
    return seq, latest


def _lock(workspace: str) -> None:
    # On SQLite every transaction begins IMMEDIATE, which locks the whole database.
    if connection.vendor == "postgresql":
        name = hashlib.sha256(f"counterseal/{workspace}".encode()).digest()
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT pg_advisory_xact_lock(%s)", [int.from_bytes(name[:8], signed=True)]
            )
