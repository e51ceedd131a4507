"""Real processes on a real PostgreSQL, whichever database the other tests use."""

import re
import subprocess
import sys

import psycopg
import pytest

from .helpers import ROOT, environment, run_apart

WRITER = """
import sys, django
from concurrent.futures import ThreadPoolExecutor
django.setup()
from audit import chain, checkpoints, events

call = events.draft("default", "call")

def write(thread):
    chain.append("default", [call])
    for round in range(20):
        while not chain.append_after(chain.head("default"), "default", [call]):
            pass
        events.record("default", "call")
        with chain.writing("default"):
            chain.append("default", [call] * 3)
        if round % 5 == thread:
            checkpoints.issue("default")

print("ready", flush=True)
sys.stdin.read()
with ThreadPoolExecutor(4) as pool:
    list(pool.map(write, range(4)))
"""


def migrated(folder, url):
    env = environment(folder, url)
    assert (done := run_apart(env, "migrate")).returncode == 0, done.stderr
    return env


@pytest.mark.parametrize(
    "database", [pytest.param("postgresql", marks=pytest.mark.extended), "sqlite"]
)
def test_concurrent_writers_and_signers_cannot_fork_the_chain(database, request, tmp_path):
    url = request.getfixturevalue("postgresql").create_database() if database != "sqlite" else ""
    env = migrated(tmp_path, url)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER], env=env, cwd=ROOT, **pipes)
        for _ in range(2)
    ]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [0, 0]
    assert run_apart(env, "audit", "verify").stdout.startswith("OK: 808 events")


def test_the_documented_runtime_role_can_append_and_nothing_else(postgresql, tmp_path):
    url = postgresql.create_database()
    migrated(tmp_path, url)
    (grants,) = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/audit.md").read_text(), re.S)
    with psycopg.connect(url, autocommit=True) as owner:
        owner.execute("CREATE ROLE counterseal_runtime LOGIN")
        owner.execute(grants)
        runtime_url = url.replace("//counterseal@", "//counterseal_runtime@")
        env = environment(tmp_path, runtime_url)
        assert '"audit.exported"' in run_apart(env, "audit", "export").stdout
        assert run_apart(env, "audit", "checkpoint").returncode == 0

        changes = ["UPDATE audit_event SET kind = 'x'", "DELETE FROM audit_event"]
        changes += ["TRUNCATE audit_event", "TRUNCATE audit_checkpoint"]
        owner.execute("SET session_replication_role = replica")
        for statement in changes:
            with pytest.raises(psycopg.Error, match="append-only"):
                owner.execute(statement)

    with psycopg.connect(runtime_url, autocommit=True) as runtime:
        for statement in [
            *changes,
            "DROP TRIGGER audit_event_append_only ON audit_event",
            "ALTER TABLE audit_event DISABLE TRIGGER ALL",
            "DROP FUNCTION audit_refuse CASCADE",
            "DROP TABLE audit_event",
            "DROP SCHEMA public CASCADE",
        ]:
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                runtime.execute(statement)
    checked = run_apart(env, "audit", "verify")
    assert (checked.returncode, checked.stderr) == (0, "")
