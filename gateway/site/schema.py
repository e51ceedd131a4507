"""Creating the schema in an empty database, and recognising one that a later release made.

Replaying the libraries' sixty migrations would keep a newcomer waiting for ten seconds, so their
tables and those of our first release are created directly. Every later migration of ours is run.
A test holds both ways to the same schema.
"""

from collections.abc import Iterable

from django.apps import apps
from django.core.management import call_command
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

Key = tuple[str, str]  # a migration's app and name


def create() -> None:
    loader, ours = MigrationLoader(None), _our_apps()
    later = {key for key in loader.graph.nodes if key[0] in ours and key[1] != "0001_initial"}
    state = loader.project_state(sorted(loader.graph.nodes.keys() - later))
    MigrationRecorder(connection).ensure_schema()
    with connection.schema_editor() as editor:
        for model in state.apps.get_models():
            if model._meta.managed and not model._meta.proxy:
                editor.create_model(model)
        _record(sorted(loader.disk_migrations.keys() - later))
        # In the same transaction: the audit's table never exists without its triggers.
        emit_post_migrate_signal(0, False, connection.alias, apps=state.apps)
    if later:
        call_command("migrate", verbosity=0, interactive=False)


def from_a_later_release(loader: MigrationLoader) -> list[str]:
    """Migrations of our own apps that the database has had, and this code does not know."""
    return unknown_among(loader.applied_migrations, loader)


def unknown_among(applied: Iterable[Key], loader: MigrationLoader) -> list[str]:
    known, ours = {*loader.disk_migrations}, _our_apps()
    known.update(key for each in loader.disk_migrations.values() for key in each.replaces)
    return sorted(
        f"{app}.{name}" for app, name in applied if app in ours and (app, name) not in known
    )


def mark_migrations_applied() -> None:
    """For tables that were made from today's models."""
    _record(list(MigrationLoader(None).disk_migrations))


def _record(keys: list[Key]) -> None:
    recorder = MigrationRecorder(connection)
    recorder.ensure_schema()
    recorder.migration_qs.bulk_create(recorder.Migration(app=app, name=name) for app, name in keys)


def _our_apps() -> set[str]:
    packages = ("approvals", "audit", "gateway")
    return {app.label for app in apps.get_app_configs() if app.name.split(".")[0] in packages}
