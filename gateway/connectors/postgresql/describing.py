"""The tool `describe`. It tells only of relations that the caller may read."""

from collections.abc import Sequence
from contextlib import suppress

from approvals.types import Json

from ..rehearsals import Inspection, Rejected
from .catalog import KINDS, Catalog, Relation, resource, resource_of
from .session import ServerError, Session

_RELATIONS = """
    SELECT n.nspname AS schema, c.relname AS name, c.relkind AS kind,
        obj_description(c.oid, 'pg_class') AS comment
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
        AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
        AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
    ORDER BY 1, 2
"""
_COLUMNS = """
    SELECT a.attname AS name, format_type(a.atttypid, a.atttypmod) AS type,
        NOT a.attnotnull AS nullable, pg_get_expr(d.adbin, d.adrelid) AS default,
        a.attgenerated <> '' OR a.attidentity <> '' AS generated,
        (SELECT array_agg(enumlabel ORDER BY enumsortorder) FROM pg_catalog.pg_enum
            WHERE enumtypid = a.atttypid) AS values,
        col_description(a.attrelid, a.attnum) AS comment
    FROM pg_catalog.pg_attribute a
    LEFT JOIN pg_catalog.pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
    WHERE a.attrelid = $1 AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum
"""
_DETAILS = """
    SELECT obj_description($1::oid, 'pg_class') AS comment,
        ARRAY(SELECT pg_get_constraintdef(oid) FROM pg_catalog.pg_constraint
            WHERE conrelid = $1 AND contype IN ('p', 'u', 'c', 'x') ORDER BY 1) AS constraints,
        ARRAY(SELECT pg_get_indexdef(indexrelid) FROM pg_catalog.pg_index
            WHERE indrelid = $1 ORDER BY 1) AS indexes,
        ARRAY(SELECT tgname FROM pg_catalog.pg_trigger
            WHERE tgrelid = $1 AND NOT tgisinternal ORDER BY 1) AS triggers
"""
_ON_DELETE = {
    "a": "no action",
    "r": "restrict",
    "c": "cascade",
    "n": "set null",
    "d": "set default",
}


def inspect(session: Session, arguments: Json) -> Inspection:
    if not arguments.get("table"):
        return Inspection(mentions=[each["table"] for each in _listed(session)])
    catalog = Catalog(session)
    found = _find(catalog, arguments["table"])
    if isinstance(found, str):
        return Inspection([found], rejection=Rejected(f"There is no table {found}."))
    linked = [oid for key in found.foreign_keys for oid in (key.child, key.parent)]
    return Inspection([found.resource], mentions=[r.resource for r in catalog.relations(linked)])


def describe(session: Session, arguments: Json, granted: Sequence[str]) -> Json:
    readable = set(granted)
    if not arguments.get("table"):
        return {"tables": [each for each in _listed(session) if each["table"] in readable]}
    catalog = Catalog(session)
    found = _find(catalog, arguments["table"])
    if isinstance(found, str) or found.resource not in readable:
        raise Rejected("The schema changed while this was being checked. Try again.")
    return {
        "table": found.resource,
        "sql_name": found.sql,
        "kind": KINDS.get(found.kind),
        "columns": [
            {name: value for name, value in column.items() if value is not None}
            for column in session.records(_COLUMNS, found.oid)
        ],
        "key": [found.columns[position].name for position in found.key],
        **session.records(_DETAILS, found.oid)[0],
        "foreign_keys": [
            {
                "from": catalog[key.child].resource,
                "columns": key.columns,
                "to": catalog[key.parent].resource,
                "referenced": key.referenced,
                "on_delete": _ON_DELETE[key.on_delete],
            }
            for key in found.foreign_keys
            if {catalog[key.child].resource, catalog[key.parent].resource} <= readable
        ],
    }


def _listed(session: Session) -> list[Json]:
    return [
        {
            "table": resource(each["schema"], each["name"]),
            "kind": KINDS[each["kind"]],
            **({"comment": each["comment"]} if each["comment"] else {}),
        }
        for each in session.records(_RELATIONS)
    ]


def _find(catalog: Catalog, text: str) -> Relation | str:
    """The name may be written as the list gives it, or as SQL does."""
    schema, dot, name = text.partition(".")
    names = [(schema, name) if dot else ("", text)]
    with suppress(ServerError), catalog.session.savepoint():
        parts = catalog.session.records("SELECT parse_ident($1) AS parts", text)[0]["parts"]
        schema, name = ["", *parts][-2:]
        names.append((schema, name))
    found = list(catalog.named(names).values())
    return next((each for each in found if not isinstance(each, str)), resource_of(found[-1]))
