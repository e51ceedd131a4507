"""Exporting and verifying a database that cannot be written."""

import json
import shutil
import sqlite3
from contextlib import closing

import psycopg
import pytest

from .helpers import environment, run_apart

NOT_RECORDED = "this export could not be recorded"
# What a later release adds is gone, as in a snapshot made before the upgrade.
UNMIGRATE = """
    DELETE FROM django_migrations WHERE app = 'approvals' AND name > '0001_initial';
    DROP TABLE approvals_payload
"""


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    """One with event 1, and one whose event 2 is only in its log. Neither has the keys."""
    live, at_rest, with_log = (tmp_path_factory.mktemp(n) for n in ("live", "a b?", "log"))
    first = run_apart(environment(live), "audit", "export")
    assert first.stderr == ""
    file = live / "counterseal.sqlite3"
    with closing(sqlite3.connect(file, isolation_level=None)) as reader:
        reader.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        shutil.copy(file, at_rest)
        second = run_apart(environment(live), "audit", "export")
        reader.executescript(UNMIGRATE)
        shutil.copy(file, with_log)
        shutil.copy(f"{file}-wal", with_log)
    assert (at_rest / file.name).read_bytes() == (with_log / file.name).read_bytes()
    for folder in (at_rest, with_log):
        for path in (*folder.iterdir(), folder):
            path.chmod(0o555)
    yield {"at rest": (at_rest, first.stdout), "with a log": (with_log, second.stdout)}
    for folder in (at_rest, with_log):
        folder.chmod(0o700)


@pytest.mark.parametrize(("kind", "count"), [("at rest", 1), ("with a log", 2)])
def test_a_read_only_sqlite_copy_is_read_whole_and_left_alone(copies, kind, count):
    folder, events = copies[kind]
    before = contents(folder)

    exported = run_apart(environment(folder), "audit", "export")
    verified = run_apart(environment(folder), "audit", "verify")

    assert (exported.returncode, exported.stdout) == (0, events)
    assert NOT_RECORDED in exported.stderr
    assert verified.stdout.startswith(f"OK: {count} events")
    assert "own checkpoints were not checked" in verified.stderr
    assert contents(folder) == before


def test_a_read_only_postgresql_is_read_without_migrating_it(postgresql, tmp_path):
    url = postgresql.create_database()
    recorded = run_apart(environment(tmp_path / "live", url), "audit", "export").stdout
    assert json.loads(recorded)["kind"] == "audit.exported"
    with psycopg.connect(url, autocommit=True) as owner:
        owner.execute(UNMIGRATE)
        owner.execute(f"ALTER DATABASE {owner.info.dbname} SET default_transaction_read_only = on")

    exported = run_apart(environment(tmp_path / "auditor", url), "audit", "export")
    verified = run_apart(environment(tmp_path / "live", url), "audit", "verify")

    assert (exported.returncode, exported.stdout) == (0, recorded)
    assert NOT_RECORDED in exported.stderr
    assert (verified.stdout[:12], verified.stderr) == ("OK: 1 events", "")
    assert not (tmp_path / "auditor").exists()
