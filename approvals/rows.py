"""Reading and updating one row by its key.

A write does so a dozen times, and building each statement through a QuerySet took most of its
processor time. Values are still converted by the model's own fields.
"""

from typing import Any

from django.db import connection, models

from .models import Operation, Payload

_OPERATION = "SELECT * FROM approvals_operation WHERE id = %s"
_PAYLOAD = "SELECT * FROM approvals_payload WHERE operation_id = %s"


def operation(operation_id: str) -> Operation:
    """With its payload. Without the write lock, the payload may be the newer of the two."""
    [found] = Operation.objects.raw(_OPERATION, [operation_id])
    [found.payload] = Payload.objects.raw(_PAYLOAD, [operation_id])
    return found


def update(row: models.Model, values: dict[str, Any], *, unchanged: tuple[str, ...] = ()) -> bool:
    """Store the values, if the `unchanged` columns still hold what `row` has for them."""
    meta, quote = row._meta, connection.ops.quote_name
    where = {name: getattr(row, name) for name in (meta.pk.attname, *unchanged)}
    terms, parameters = [], []
    for name, value in (*values.items(), *where.items()):
        field: Any = meta.get_field(name)
        terms.append(f"{quote(field.column)} = %s")
        parameters.append(field.get_db_prep_save(value, connection))
    changes, conditions = ", ".join(terms[: len(values)]), " AND ".join(terms[len(values) :])
    with connection.cursor() as cursor:
        cursor.execute(f"UPDATE {meta.db_table} SET {changes} WHERE {conditions}", parameters)  # noqa: S608
        return bool(cursor.rowcount)
