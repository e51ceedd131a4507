"""An empty database gets its tables straight from the models.

Replaying the libraries' sixty migrations would keep a newcomer waiting for ten seconds. A test
holds both ways to the same schema.
"""

from django.apps import apps
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder


def create() -> None:
    MigrationRecorder(connection).ensure_schema()
    with connection.schema_editor() as editor:
        for model in apps.get_models():
            if model._meta.managed and not model._meta.proxy:
                editor.create_model(model)
        mark_migrations_applied()
        # In the same transaction: the audit's table never exists without its triggers.
        emit_post_migrate_signal(0, False, connection.alias)


def mark_migrations_applied() -> None:
    recorder, loader = MigrationRecorder(connection), MigrationLoader(None)
    recorder.ensure_schema()
    recorder.migration_qs.bulk_create(
        recorder.Migration(app=app, name=name) for app, name in loader.disk_migrations
    )
