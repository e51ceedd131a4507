"""Released migrations stay as they are, later ones run, and older code leaves their work alone."""

import hashlib
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from gateway import __version__
from tests.support import programs, releases
from tests.support.stack import Stack

from .other_source import PACKAGES, stack_on

# By release, the SHA-256 of each migration that it added.
RELEASED = {
    "1952ef6": {
        "approvals/migrations/0001_initial.py": (
            "2194494532c76fe72fb5445016769d1543942d04bbb9d85450e2c6cefd6df599"
        ),
        "audit/migrations/0001_initial.py": (
            "c41aca83d32744e2202078d25fddb1d3ef1c611d06ea3469a3f6f5968068d0f4"
        ),
        "gateway/catalog/migrations/0001_initial.py": (
            "90d4a4d320b90197d2e4f2559769e19bccea536f2345b4236977c58f45d906e7"
        ),
        "gateway/identity/migrations/0001_initial.py": (
            "0779d43d07a6caa0659c26ef202a42f3eb62ba108fd5d75d5f0e4493fdd24e65"
        ),
        "gateway/notifications/migrations/0001_initial.py": (
            "f59c0ae028ed62b19a5ab50a1f2ff51be592f54df10a026f9ef0b8022d7e5586"
        ),
        "gateway/oauth/migrations/0001_initial.py": (
            "a9b32251b53df5013b04b289079a862d56fb4e3876afad7ce9a6c713eade4bdf"
        ),
        "gateway/operations/migrations/0001_initial.py": (
            "8595e2782892704da25ebd37fe5d1c1fa4bc44a4ea779070dc3e80763e8da152"
        ),
        "gateway/vault/migrations/0001_initial.py": (
            "e817f1cdb29939e8dd31aafe2f8be45d782fefa2847901ead6b5f822d986880d"
        ),
    },
}

LATER = """
from django.db import migrations, models


def fill(apps, editor):
    Workspace = apps.get_model("identity", "Workspace")
    Workspace.objects.update(motto="kept")
    Workspace.objects.create(name="migrated", motto="added")


class Migration(migrations.Migration):
    dependencies = [("identity", "{last}")]
    operations = [
        migrations.AddField("workspace", "motto", models.TextField(null=True)),
        migrations.RunPython(fill),
    ]
"""
MOTTOES = "SELECT name, motto FROM identity_workspace"


@pytest.mark.parametrize("commit", releases.RELEASES.values())
def test_no_released_migration_has_changed(commit):
    now = {
        name: hashlib.sha256((programs.ROOT / name).read_bytes()).hexdigest()
        for name in RELEASED[commit]
    }

    assert now == RELEASED[commit]


@pytest.fixture(scope="module")
def later_source(tmp_path_factory):
    """Today's source, with one more migration."""
    source = tmp_path_factory.mktemp("later")
    for name in (*PACKAGES, "templates"):
        shutil.copytree(programs.ROOT / name, source / name)
    folder = source / "gateway/identity/migrations"
    last = max(folder.glob("0*.py")).stem
    (folder / f"{int(last[:4]) + 1:04}_later.py").write_text(LATER.format(last=last))
    return source


@pytest.fixture(scope="module")
def later(later_source, new_database, tmp_path_factory):
    """An installation whose first start was on the later source."""
    stack = stack_on(later_source, tmp_path_factory.mktemp("first"), database_url=new_database())
    stack.cli("user", "list")
    return stack


def database_url(stack):
    return stack.environment.get("COUNTERSEAL_DATABASE_URL")


def connect(stack):
    if url := database_url(stack):
        return closing(psycopg.connect(url))
    return closing(sqlite3.connect(stack.folder / "data/counterseal.sqlite3"))


def rows(stack, query):
    with connect(stack) as database:
        return database.execute(query).fetchall()


def everything(stack):
    with connect(stack) as database:
        if not database_url(stack):
            return list(database.iterdump())
        columns = database.execute(
            "SELECT table_name, column_name, data_type FROM information_schema.columns"
            " WHERE table_schema = 'public' ORDER BY 1, 2"
        ).fetchall()
        return columns, {
            table: database.execute(f'SELECT t::text FROM "{table}" t ORDER BY 1').fetchall()
            for table in {table for table, *_ in columns}
        }


def test_a_first_start_runs_a_later_data_migration(later):
    assert dict(rows(later, MOTTOES)) == {"migrated": "added", "default": None}


def test_an_upgrade_runs_it_on_the_rows_that_are_there(later_source, new_database, tmp_path):
    url = new_database()
    Stack(tmp_path, database_url=url).cli("user", "list")
    upgraded = stack_on(later_source, tmp_path, database_url=url)

    first = upgraded.cli("user", "list", check=not url)
    if url:
        # Others may be on a shared database, so it is migrated only when asked.
        assert first.returncode == 1 and "Run `counterseal migrate`" in first.stderr
        upgraded.cli("migrate")

    assert dict(rows(upgraded, MOTTOES)) == {"migrated": "added", "default": "kept"}


@pytest.mark.parametrize("command", ["user list", "migrate", "serve", "doctor"])
def test_a_database_of_a_later_release_is_refused_and_left_alone(later, command, tmp_path):
    before = everything(later)
    [(name,)] = rows(later, "SELECT name FROM django_migrations WHERE name LIKE '%later'")

    with Stack(tmp_path, data_dir=later.folder / "data", database_url=database_url(later)) as today:
        port = ["--port", today.port] if command == "serve" else []
        # Spawned, so that a server that wrongly starts is ended with its children.
        process = today.spawn(*command.split(), *port)
        status = process.child.wait(60)

    assert status == 1
    assert (
        f"The database was upgraded by a newer Counterseal than this one ({__version__}): "
        f"it has the migration identity.{name}. Run that version, or restore a backup made "
        "before the upgrade. Nothing was changed."
    ) in process.output()
    assert "Traceback" not in process.output()
    assert everything(later) == before


def backing_up(stack):
    if database_url(stack):
        clients = Path(programs.require("postgres")).resolve().parent
        stack.environment["PATH"] = f"{clients}:{stack.environment['PATH']}"
    return stack


def test_a_backup_leaves_an_older_database_unmigrated(later_source, new_database, tmp_path):
    url = new_database()
    Stack(tmp_path, database_url=url).cli("user", "list")
    upgraded = backing_up(stack_on(later_source, tmp_path, database_url=url))

    upgraded.cli("backup", "create", tmp_path / "backup")

    assert not rows(upgraded, "SELECT name FROM django_migrations WHERE name LIKE '%later'")
    (tmp_path / "back").mkdir()
    today = backing_up(Stack(tmp_path / "back", database_url=new_database()))
    assert "Writes are paused" in today.cli("backup", "restore", tmp_path / "backup").stdout


def test_a_backup_of_a_later_release_is_refused_before_anything_is_restored(
    later, new_database, tmp_path
):
    backing_up(later).cli("backup", "create", tmp_path / "backup")
    today = backing_up(Stack(tmp_path, database_url=new_database()))

    refused = today.cli("backup", "restore", tmp_path / "backup", check=False)

    assert refused.returncode == 1 and "made by a newer Counterseal" in refused.stderr
    assert not list((tmp_path / "data").iterdir())
