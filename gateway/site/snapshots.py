"""Reading a database that cannot be written, as it is: nothing is migrated, locked or created."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.db import connection

from gateway.identity.errors import Mistake

# Also true of a standby. Without the table, the second half is NULL.
_POSTGRESQL_IS_READ_ONLY = """
    SELECT current_setting('transaction_read_only')::boolean
        OR NOT has_table_privilege(to_regclass('audit_event'), 'INSERT')
"""


def is_read_only() -> bool:
    if connection.vendor == "sqlite":
        file = _file()
        return file.exists() and not all(map(_writable, [file.parent, file, *_logs(file)]))
    with connection.cursor() as cursor:
        cursor.execute(_POSTGRESQL_IS_READ_ONLY)
        return bool(cursor.fetchone()[0])


@contextmanager
def opened() -> Iterator[None]:
    if connection.vendor != "sqlite":
        yield
        return
    file = _file()
    if not any(log.stat().st_size for log in _logs(file)):
        # `immutable` needs no lock and no side file, but would overlook a log.
        with _unchanged(file), _connected_to(f"{file.as_uri()}?mode=ro&immutable=1"):
            yield
        return
    # Reading a log takes an index file beside it, so that is done on a copy.
    with tempfile.TemporaryDirectory(prefix="counterseal-snapshot-") as folder:
        with _unchanged(file):
            for each in (file, *_logs(file)):
                shutil.copyfile(each, Path(folder, each.name))
        with _connected_to(Path(folder, file.name).as_uri()):
            yield


def _file() -> Path:
    return Path(connection.settings_dict["NAME"]).resolve()


def _logs(file: Path) -> list[Path]:
    return [log for end in ("-wal", "-journal") if (log := Path(f"{file}{end}")).exists()]


def _writable(path: Path) -> bool:
    """Root could write past the mode, but whoever set it meant the copy to stay as it is."""
    try:
        return bool(path.stat().st_mode & 0o222) and os.access(path, os.W_OK)
    except FileNotFoundError:  # A running gateway's log comes and goes.
        return True


@contextmanager
def _unchanged(file: Path) -> Iterator[None]:
    """No lock is held, so what was read from a database in use may be torn."""

    def versions() -> list[tuple[int, int]]:
        return [(s.st_size, s.st_mtime_ns) for s in map(Path.stat, (file, *_logs(file)))]

    before = versions()
    yield
    if versions() != before:
        raise Mistake(
            f"{file} changed while it was read, so the result cannot be trusted. "
            "Use a copy that is at rest, or run this as the gateway's own user."
        )


@contextmanager
def _connected_to(uri: str) -> Iterator[None]:
    usual = connection.settings_dict
    connection.close()
    options = {"init_command": "PRAGMA query_only=ON"}
    connection.settings_dict = {**usual, "NAME": uri, "OPTIONS": options}
    try:
        yield
    finally:
        connection.close()
        connection.settings_dict = usual
