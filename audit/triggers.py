"""The database itself refuses to change or remove a row of the audit."""

from django.db import transaction
from django.db.backends.base.base import BaseDatabaseWrapper

# Each table, and the columns that say which place a row holds.
TABLES = {
    "audit_event": ("workspace", "seq"),
    "audit_node": ("workspace", "level", "position"),
    "audit_checkpoint": ("workspace", "size"),
}
REFUSAL = "the audit is append-only"

_FUNCTION_BODY = f"BEGIN RAISE EXCEPTION '{REFUSAL}' USING ERRCODE = 'restrict_violation'; END"
_FUNCTION = (
    "CREATE OR REPLACE FUNCTION audit_refuse() RETURNS trigger "
    f"LANGUAGE plpgsql AS $${_FUNCTION_BODY}$$"
)
# tgtype 58: BEFORE UPDATE OR DELETE OR TRUNCATE, for each statement. 'A': also on a replica.
_WORKING_ON_POSTGRESQL = """
    SELECT t.tgname FROM pg_trigger t JOIN pg_proc p ON p.oid = t.tgfoid
    WHERE t.tgrelid = to_regclass(%s) AND t.tgenabled = 'A' AND t.tgtype = 58
      AND t.tgqual IS NULL AND t.tgattr = '' AND p.prosrc = %s
"""


def definitions(connection: BaseDatabaseWrapper) -> dict[str, tuple[str, str]]:
    """By trigger: its table, and the statement that creates it."""
    found = {}
    for table, place in TABLES.items():
        if connection.vendor == "postgresql":
            clauses = {
                "append_only": f"BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} "
                "FOR EACH STATEMENT EXECUTE FUNCTION audit_refuse()"
            }
        else:
            refuse = f"BEGIN SELECT RAISE(ABORT, '{REFUSAL}'); END"
            same_place = " AND ".join(f"{column} = NEW.{column}" for column in place)
            clauses = {
                "no_update": f"BEFORE UPDATE ON {table} {refuse}",
                "no_delete": f"BEFORE DELETE ON {table} {refuse}",
                # REPLACE removes the row in its way without firing the DELETE trigger.
                "no_replace": f"BEFORE INSERT ON {table} "  # noqa: S608
                f"WHEN EXISTS (SELECT 1 FROM {table} WHERE id = NEW.id) "
                f"OR EXISTS (SELECT 1 FROM {table} WHERE {same_place}) {refuse}",
            }
        for suffix, clause in clauses.items():
            found[f"{table}_{suffix}"] = (table, f"CREATE TRIGGER {table}_{suffix} {clause}")
    return found


def missing(connection: BaseDatabaseWrapper) -> list[str]:
    """The triggers that are absent, switched off or altered, on the tables that exist."""
    tables = set(connection.introspection.table_names())
    absent = []
    with connection.cursor() as cursor:
        for name, (table, statement) in definitions(connection).items():
            if table not in tables:
                continue
            if connection.vendor == "postgresql":
                cursor.execute(_WORKING_ON_POSTGRESQL, [table, _FUNCTION_BODY])
                working = (name,) in cursor.fetchall()
            else:
                cursor.execute("SELECT sql FROM sqlite_master WHERE name = %s", [name])
                working = (statement,) in cursor.fetchall()
            if not working:
                absent.append(name)
    return absent


def install(connection: BaseDatabaseWrapper) -> None:
    """Runs after every migration, since SQLite drops the triggers of a table it rebuilds."""
    wanted = definitions(connection)
    with transaction.atomic(using=connection.alias), connection.cursor() as cursor:
        for name in missing(connection):
            table, statement = wanted[name]
            if connection.vendor == "postgresql":
                cursor.execute(_FUNCTION)
                cursor.execute(f"DROP TRIGGER IF EXISTS {name} ON {table}")
                cursor.execute(statement)
                cursor.execute(f"ALTER TABLE {table} ENABLE ALWAYS TRIGGER {name}")
            else:
                cursor.execute(f"DROP TRIGGER IF EXISTS {name}")
                cursor.execute(statement)
