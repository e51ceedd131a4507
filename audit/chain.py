"""One chain a workspace, and the lock under which it and everything else is written."""

import hashlib
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, NewType

from django.db import connection, transaction

from audit import lines

Draft = NewType("Draft", dict[str, Any])
Head = tuple[int, str]  # the number and hash of the latest event
_Row = tuple[str, int, str, str, str, str, str]

_LATEST = "FROM audit_event WHERE workspace = %s ORDER BY seq DESC LIMIT 1"
_INSERT = "INSERT INTO audit_event (workspace, seq, time, kind, operation, hash, line)"
_ROWS_A_STATEMENT = 128  # Older SQLite takes 999 parameters.


class _Held(threading.local):
    workspaces: frozenset[str] = frozenset()
    # A workspace and its head, as read together with its lock, until the next event is written.
    head: tuple[str, Head] | None = None


_held = _Held()


@contextmanager
def writing(workspace: str, *, savepoint: bool = True) -> Iterator[None]:
    """A transaction that holds the workspace's one write lock. May be nested."""
    with transaction.atomic(savepoint=savepoint):
        outside = _held.workspaces
        if workspace not in outside and (lock := _lock(workspace)):
            with connection.cursor() as cursor:
                # Every round trip under the lock holds up the workspace's other writers.
                cursor.execute(f"{lock}SELECT seq, hash {_LATEST}", [workspace])
                cursor.nextset()
                _held.head = workspace, cursor.fetchone() or (0, lines.GENESIS)
        _held.workspaces = outside | {workspace}
        try:
            yield
        finally:
            _held.workspaces = outside
            if workspace not in outside:
                _held.head = None


def append(workspace: str, drafts: Sequence[Draft]) -> Head:
    """Give the drafts their places, all or none."""
    _require_own(workspace, drafts)
    with writing(workspace, savepoint=False), connection.cursor() as cursor:
        rows, latest = _linked(head(workspace), drafts)
        _held.head = None
        for start in range(0, len(rows), _ROWS_A_STATEMENT):
            batch = rows[start : start + _ROWS_A_STATEMENT]
            cursor.execute(f"{_INSERT} {_values(batch)}", _flat(batch))
    return latest


def append_after(expected: Head, workspace: str, drafts: Sequence[Draft]) -> Head | None:
    """Lock, append and commit in one round trip. None, and nothing written, if the chain does
    not end in `expected` or the drafts are too many for one statement."""
    _require_own(workspace, drafts)
    if len(drafts) > _ROWS_A_STATEMENT:
        return None
    rows, latest = _linked(expected, drafts)
    _held.head = None
    lock = _lock(workspace)
    insert = f"{_INSERT} SELECT * FROM ({_values(rows)}) AS new WHERE (SELECT hash {_LATEST}) = %s"  # noqa: S608
    with connection.cursor() as cursor:
        # Two statements, so that the second reads the head once the lock is held. Sent
        # together, they are one transaction.
        cursor.execute(lock + insert, [*_flat(rows), workspace, expected[1]])
        if lock:
            cursor.nextset()
        return latest if cursor.rowcount == len(rows) else None


def head(workspace: str) -> Head:
    if _held.head and _held.head[0] == workspace:
        return _held.head[1]
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT seq, hash {_LATEST}", [workspace])
        seq, latest = cursor.fetchone() or (0, lines.GENESIS)
    return seq, latest


def _require_own(workspace: str, drafts: Sequence[Draft]) -> None:
    if any(draft["workspace"] != workspace for draft in drafts):
        raise ValueError("An event was drafted for another workspace.")


def _linked(after: Head, drafts: Sequence[Draft]) -> tuple[list[_Row], Head]:
    (seq, prev), rows = after, []
    now = lines.stamp(datetime.now(UTC))
    for draft in drafts:
        seq += 1
        event = {**draft, "v": lines.VERSION, "seq": seq, "time": now, "prev": prev}
        prev = event["hash"] = lines.hash_of(event)
        line = lines.encode(event).decode()
        operation = event.get("operation", "").replace("\x00", "")
        rows.append((event["workspace"], seq, now, event["kind"], operation, prev, line))
    return rows, (seq, prev)


def _values(rows: Sequence[_Row]) -> str:
    return "VALUES " + ", ".join(["(%s, %s, %s, %s, %s, %s, %s)"] * len(rows))


def _flat(rows: Sequence[_Row]) -> list[str | int]:
    return [value for row in rows for value in row]


def _lock(workspace: str) -> str:
    """None is needed on SQLite, where whatever writes locks the whole database."""
    if connection.vendor != "postgresql":
        return ""
    name = hashlib.sha256(f"counterseal/{workspace}".encode()).digest()
    return f"SELECT pg_advisory_xact_lock({int.from_bytes(name[:8], signed=True)}); "
