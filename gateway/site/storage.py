"""The data folder, the keys and the schema, made on first use."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from gateway import __version__
from gateway.catalog.models import PolicyVersion
from gateway.identity.errors import Mistake
from gateway.identity.models import Workspace
from gateway.operations.control import enrolment
from gateway.vault import keyring

from . import schema

MIGRATION_LOCK = 0x636F756E746572


class KeysMissing(Mistake, keyring.KeysMissing):
    pass


def prepare(*, upgrade: bool = False, restoring: bool = False) -> None:
    """A shared database is created here too, but upgraded only when asked: others may be on it."""
    settings.DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not restoring:
        _refuse_an_unfinished_restore()
    with _alone():
        executor = MigrationExecutor(connection)
        refuse_a_later_schema(executor.loader)
        fresh = not executor.loader.applied_migrations
        behind = bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))
        if behind and not (fresh or upgrade or connection.vendor == "sqlite"):
            raise Mistake("The database's schema is out of date. Run `counterseal migrate`.")
        if fresh:
            schema.create()
        elif behind or upgrade:
            call_command("migrate", verbosity=0, interactive=False)
        _ensure_keys()
        Workspace.objects.get_or_create(name="default")
        if not fresh and (behind or upgrade):
            enrolment.enrol_earlier_passkeys()


def check() -> None:
    """For using an installation as it is, without migrating it."""
    _refuse_an_unfinished_restore()
    refuse_a_later_schema(MigrationLoader(connection))
    _ensure_keys()


def refuse_a_later_schema(loader: MigrationLoader) -> None:
    if newer := schema.from_a_later_release(loader):
        raise Mistake(
            f"The database was upgraded by a newer Counterseal than this one ({__version__}): "
            f"it has the migration {newer[0]}. Run that version, or restore a backup made "
            "before the upgrade. Nothing was changed."
        )


def unfinished_restore() -> Path:
    return settings.DATA_DIR / "restoring"


def _refuse_an_unfinished_restore() -> None:
    if unfinished_restore().exists():
        raise Mistake("A restore was interrupted. Run `counterseal backup settle`, or start again.")


def _ensure_keys() -> None:
    if settings.KEYRING.path.exists():
        return
    # New keys would open nothing that the database already holds.
    if PolicyVersion.objects.exists():
        raise KeysMissing(
            f"The database is in use, but its keys are not at {settings.KEYRING.path}. "
            "Copy the file there, or name it in COUNTERSEAL_KEYS_FILE."
        )
    settings.KEYRING.create()


@contextmanager
def _alone() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with (settings.DATA_DIR / "schema.lock").open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [MIGRATION_LOCK])
