"""What only the database's owner can do. The product has no such switch."""

from contextlib import contextmanager

from django.db import connection

from audit import triggers


@contextmanager
def unguarded():
    """Drop the audit's triggers, to flush the tables or to tamper; then put them back."""
    with connection.cursor() as cursor:
        for name, (table, _) in triggers.definitions(connection).items():
            where = f" ON {table}" if connection.vendor == "postgresql" else ""
            cursor.execute(f"DROP TRIGGER IF EXISTS {name}{where}")
    try:
        yield
    finally:
        triggers.install(connection)
