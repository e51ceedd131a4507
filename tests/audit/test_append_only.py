import pytest
from django.core import checks
from django.core.management.sql import emit_post_migrate_signal
from django.db import DatabaseError, connection, transaction

from audit import checkpoints, triggers
from audit.checks import log_if_unguarded
from audit.models import AppendOnlyError, Checkpoint, Event, Node

from .helpers import fill
from .unguarded import unguarded

pytestmark = pytest.mark.django_db


@pytest.fixture(params=[Event, Node, Checkpoint])
def model(request):
    fill(256)
    checkpoints.issue("default")
    return request.param


def findings():
    return [m.id for m in checks.run_checks(tags=["database"], databases=["default"])]


def test_the_models_refuse_to_change_or_delete(model):
    row, rows = model.objects.first(), model.objects.all()
    for attempt in (row.save, row.delete, rows.delete, lambda: rows.update(workspace="x")):
        with pytest.raises(AppendOnlyError):
            attempt()


def test_the_database_refuses_every_way_to_change_a_row(model):
    table = model._meta.db_table
    columns = ", ".join(field.column for field in model._meta.fields[2:])
    into = f"INTO {table} (id, workspace, {columns}) SELECT"
    statements = [f"UPDATE {table} SET workspace = 'x'", f"DELETE FROM {table}"]
    statements.append(
        f"INSERT {into} id, 'x', {columns} FROM {table} WHERE true "
        "ON CONFLICT (id) DO UPDATE SET workspace = 'x'"
    )
    if connection.vendor == "sqlite":
        statements.append(f"REPLACE {into} id, 'x', {columns} FROM {table}")
        statements.append(f"INSERT OR REPLACE {into} NULL, workspace, {columns} FROM {table}")
    else:
        statements.append(f"TRUNCATE {table}")
    before = list(model.objects.order_by("id").values())
    for statement in statements:
        with pytest.raises(DatabaseError, match="append-only"), transaction.atomic():
            connection.cursor().execute(statement)
    assert before and list(model.objects.order_by("id").values()) == before


def test_the_system_check_notices_missing_triggers_and_migrate_restores_them():
    assert "audit.W001" not in findings()
    with unguarded():
        assert "audit.W001" in findings()
        emit_post_migrate_signal(0, False, "default")
        assert "audit.W001" not in findings()


def test_a_server_that_starts_without_the_triggers_says_so(caplog):
    log_if_unguarded()
    assert not caplog.text
    with unguarded():
        log_if_unguarded()
    assert "not append-only" in caplog.text and "counterseal migrate" in caplog.text


def test_a_trigger_that_was_made_harmless_counts_as_missing():
    cursor = connection.cursor()
    if connection.vendor == "sqlite":
        name = "audit_event_no_delete"
        cursor.execute(f"DROP TRIGGER {name}")
        cursor.execute(f"CREATE TRIGGER {name} BEFORE DELETE ON audit_event BEGIN SELECT 1; END")
    else:
        name = "audit_event_append_only"
        cursor.execute(f"ALTER TABLE audit_event DISABLE TRIGGER {name}")
    assert triggers.missing(connection) == [name]
