"""The database and its keys in one file, and back."""

import json
import os
import shutil
import sqlite3
import subprocess
import tarfile
import tempfile
import zlib
from contextlib import closing
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from audit import events
from gateway.identity.errors import Mistake
from gateway.identity.models import Workspace
from gateway.operations.control import after_restore
from gateway.operations.control.administration import HOST

from . import schema, storage

FORMAT = 1
MEMBERS = ("manifest.json", "keys.json", "database")


def create(file: Path) -> None:
    """Consistent while the gateway runs."""
    if not file.absolute().parent.is_dir():
        raise Mistake(f"The folder {file.absolute().parent} does not exist.")
    # A nightly job that lacks the settings must not go on saving a new, empty installation.
    if not _has_database():
        place = "COUNTERSEAL_DATABASE_URL" if settings.ENV.database_url else settings.DATA_DIR
        raise Mistake(
            f"There is no installation in {place}. Give this command the gateway's own "
            "COUNTERSEAL_DATA_DIR and COUNTERSEAL_DATABASE_URL."
        )
    storage.check()
    for workspace in Workspace.objects.values_list("name", flat=True):
        events.record(workspace, "backup.created", actor=HOST)
    with tempfile.TemporaryDirectory(dir=file.absolute().parent) as name:
        folder = Path(name)
        if connection.vendor == "sqlite":
            with closing(sqlite3.connect(folder / "database")) as copy:
                connection.connection.backup(copy)
        else:
            _postgresql("pg_dump", "--format=custom", f"--file={folder / 'database'}")
        # After the database: keys are only ever added, so these open all of it.
        shutil.copy(settings.KEYRING.path, folder / "keys.json")
        migrations = list(MigrationLoader(connection).applied_migrations)
        manifest = {"format": FORMAT, "database": connection.vendor, "migrations": migrations}
        (folder / "manifest.json").write_text(json.dumps(manifest))
        with tarfile.open(folder / "archive", "w:gz", compresslevel=1) as archive:
            for member in MEMBERS:
                archive.add(folder / member, member)
        (folder / "archive").chmod(0o600)
        (folder / "archive").replace(file)


def restore(file: Path) -> int:
    """Into an empty installation. Gives the number of operations that must now be settled."""
    _require_empty()
    settings.DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=settings.DATA_DIR) as name:
        folder = Path(name)
        _unpack(file, folder)
        # Until the quarantine is in force, no other command may open this database.
        storage.unfinished_restore().touch()
        settings.KEYRING.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        shutil.move(folder / "keys.json", settings.KEYRING.path)
        if connection.vendor == "sqlite":
            shutil.move(folder / "database", connection.settings_dict["NAME"])
        else:
            options = ["--no-owner", "--no-privileges", "--single-transaction"]
            _postgresql("pg_restore", *options, str(folder / "database"))
    return settle()


def settle() -> int:
    storage.prepare(upgrade=True, restoring=True)
    count = sum(map(after_restore.begin, Workspace.objects.values_list("name", flat=True)))
    storage.unfinished_restore().unlink(missing_ok=True)
    return count


def _has_database() -> bool:
    if connection.vendor == "sqlite":
        return Path(connection.settings_dict["NAME"]).exists()
    return bool(connection.introspection.table_names())


def _require_empty() -> None:
    if _has_database() or settings.KEYRING.path.exists():
        raise Mistake(
            "Restore into a new data folder and an empty database: nothing is overwritten."
        )


def _unpack(file: Path, folder: Path) -> None:
    try:
        with tarfile.open(file, "r:gz") as archive:
            for member in MEMBERS:
                if (source := archive.extractfile(member)) is None:
                    raise KeyError(member)
                (folder / member).touch(0o600)
                with (folder / member).open("wb") as copy:
                    shutil.copyfileobj(source, copy)
        manifest = json.loads((folder / "manifest.json").read_bytes())
        version, vendor = manifest["format"], manifest["database"]
        later = schema.unknown_among(manifest.get("migrations", []), MigrationLoader(None))
    except (tarfile.TarError, KeyError, ValueError, EOFError, zlib.error):
        raise Mistake(
            f"{file} is not a whole backup made by `counterseal backup create`."
        ) from None
    if version != FORMAT or later:
        raise Mistake(f"{file} was made by a newer Counterseal.")
    if vendor != connection.vendor:
        raise Mistake(
            f"{file} is a backup of {vendor}, and this installation uses {connection.vendor}."
        )


def _postgresql(program: str, *arguments: str) -> None:
    if (path := shutil.which(program)) is None:
        raise Mistake(f"{program} is not installed; it comes with PostgreSQL's client programs.")
    parameters = conninfo_to_dict(settings.ENV.database_url)
    # Not on the command line, where anyone on the machine could read it.
    secret = {"PGPASSWORD": str(parameters.pop("password"))} if "password" in parameters else {}
    command = [path, f"--dbname={make_conninfo('', **parameters)}", "--no-password", *arguments]
    done = subprocess.run(command, env={**os.environ, **secret}, capture_output=True, text=True)  # noqa: S603
    if done.returncode:
        raise Mistake(f"{program} failed: {done.stderr.strip()}")
