"""What the server's catalog says of relations, read once in a transaction."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from .session import Session
from .statements import Name, quoted

FIRST_USER_OID = 16384
KINDS = {
    "r": "table",
    "p": "partitioned table",
    "v": "view",
    "m": "materialized view",
    "f": "foreign table",
    "S": "sequence",
    "i": "index",
    "I": "index",
    "c": "type",
}

# A partition stands for its whole table, so that a grant or a rule on that cannot be walked round.
_RELATIONS = """
    SELECT asked.oid::int8 AS asked, c.oid::int8, n.nspname AS schema, c.relname AS name,
        c.relkind AS kind, c.relhasrules AS has_rules, row_security_active(c.oid) AS hides_rows,
        has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT') AS readable,
        ARRAY(
            WITH RECURSIVE below(oid) AS (
                SELECT c.oid UNION
                SELECT i.inhrelid FROM pg_catalog.pg_inherits i, below WHERE i.inhparent = below.oid
            ) SELECT oid::int8 FROM below
        ) AS family
    FROM unnest($1::oid[]) asked(oid)
    JOIN pg_catalog.pg_class c ON c.oid = coalesce(pg_partition_root(asked.oid), asked.oid)
    JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
"""
_BY_NAME = """
    SELECT coalesce(nullif(asked.schema, ''), current_schema(), 'public') AS schema, (
        SELECT c.oid::int8 FROM pg_catalog.pg_class c
        JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
        WHERE c.relname = asked.name::name AND CASE asked.schema
            WHEN '' THEN n.nspname = ANY(current_schemas(true)) ELSE n.nspname = asked.schema END
        ORDER BY array_position(current_schemas(true), n.nspname) LIMIT 1
    ) AS oid
    FROM unnest($1::text[], $2::text[]) WITH ORDINALITY asked(schema, name, n) ORDER BY asked.n
"""
_COLUMNS = """
    SELECT a.attname AS name, format_type(a.atttypid, -1) AS type, a.atttypmod AS precision,
        a.attgenerated <> '' AS generated, a.attidentity = 'a' AS always_identity,
        CASE WHEN a.attgenerated = '' THEN pg_get_expr(d.adbin, d.adrelid) END AS default
    FROM pg_catalog.pg_attribute a
    LEFT JOIN pg_catalog.pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
    WHERE a.attrelid = $1 AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum
"""
# The primary key, or else a unique index that every row is in.
_KEY = """
    SELECT array_agg(a.attname ORDER BY k.n) AS columns
    FROM pg_catalog.pg_index i, unnest(i.indkey) WITH ORDINALITY k(attnum, n)
    LEFT JOIN pg_catalog.pg_attribute a ON a.attrelid = $1 AND a.attnum = k.attnum
    WHERE i.indrelid = $1 AND i.indisunique AND i.indisvalid AND i.indpred IS NULL
        AND k.n <= i.indnkeyatts
    GROUP BY i.indexrelid, i.indisprimary HAVING bool_and(coalesce(a.attnotnull, false))
    ORDER BY i.indisprimary DESC, i.indexrelid LIMIT 1
"""
# With the columns of an index's expressions and of its condition.
_CHECKED_ROW_BY_ROW = """
    SELECT array_agg(a.attname) AS columns
    FROM pg_catalog.pg_index i JOIN pg_catalog.pg_attribute a ON a.attrelid = i.indrelid
    WHERE i.indrelid = $1 AND (i.indisunique OR i.indisexclusion) AND i.indimmediate
        AND a.attnum > 0 AND (a.attnum = ANY(i.indkey) OR a.attnum IN (
            SELECT refobjsubid FROM pg_catalog.pg_depend
            WHERE classid = 'pg_catalog.pg_class'::regclass AND objid = i.indexrelid
                AND refobjid = i.indrelid
        ))
    GROUP BY i.indexrelid
"""
_FOREIGN_KEYS = """
    SELECT coalesce(pg_partition_root(conrelid)::oid, conrelid)::int8 AS child,
        coalesce(pg_partition_root(confrelid)::oid, confrelid)::int8 AS parent,
        confdeltype AS on_delete, confupdtype AS on_update,
        ARRAY(SELECT attname FROM unnest(conkey) WITH ORDINALITY k(attnum, n)
            JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attnum) = (conrelid, k.attnum)
            ORDER BY k.n) AS columns,
        ARRAY(SELECT attname FROM unnest(confkey) WITH ORDINALITY k(attnum, n)
            JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attnum) = (confrelid, k.attnum)
            ORDER BY k.n) AS referenced
    FROM pg_catalog.pg_constraint
    WHERE contype = 'f' AND conparentid = 0
        AND (conrelid = ANY($1::oid[]) OR confrelid = ANY($1::oid[]))
"""
_TRIGGERS = """
    SELECT coalesce(bit_or(tgtype), 0) FROM pg_catalog.pg_trigger
    WHERE tgrelid = ANY($1::oid[]) AND NOT tgisinternal AND tgenabled <> 'D'
"""
_TRIGGER_BITS = {"INSERT": 4, "DELETE": 8, "UPDATE": 16}


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    precision: int
    generated: bool
    always_identity: bool
    default: str | None


@dataclass(frozen=True)
class ForeignKey:
    child: int
    parent: int
    on_delete: str
    on_update: str
    columns: list[str]
    referenced: list[str]


@dataclass(eq=False)
class Relation:
    session: Session
    oid: int
    schema: str
    name: str
    kind: str
    has_rules: bool
    hides_rows: bool  # row-level security applies to our role
    readable: bool
    family: list[int]  # itself, its partitions and the tables that inherit from it

    @property
    def resource(self) -> str:
        return resource(self.schema, self.name)

    @property
    def sql(self) -> str:
        return quoted(self.schema, self.name)

    @property
    def source(self) -> str:
        """Its own rows, for a FROM: a table that inherits from it is another table."""
        return f"ONLY {self.sql}" if self.kind == "r" else self.sql

    @property
    def holds_rows(self) -> bool:
        return self.kind in "rp"

    @cached_property
    def columns(self) -> list[Column]:
        return [Column(**each) for each in self.session.records(_COLUMNS, self.oid)]

    @cached_property
    def key(self) -> list[int]:
        found = self.session.records(_KEY, self.oid)
        return self.positions(found[0]["columns"]) if found else []

    @cached_property
    def unique(self) -> list[list[int]]:
        """The columns of each unique index that is checked as each row is written."""
        found = self.session.records(_CHECKED_ROW_BY_ROW, self.oid)
        return [self.positions(each["columns"]) for each in found]

    @cached_property
    def foreign_keys(self) -> list[ForeignKey]:
        """Those that lead from it, and those that lead to it."""
        return [ForeignKey(**each) for each in self.session.records(_FOREIGN_KEYS, self.family)]

    @cached_property
    def triggered_by(self) -> set[str]:
        bits = int(self.session.value(_TRIGGERS, self.family))
        on = {command for command, bit in _TRIGGER_BITS.items() if bits & bit}
        return set(_TRIGGER_BITS) if self.has_rules else on

    def positions(self, names: Iterable[str]) -> list[int]:
        return list(map([column.name for column in self.columns].index, names))


class Catalog:
    def __init__(self, session: Session) -> None:
        self.session = session
        self._known: dict[int, Relation] = {}

    def __getitem__(self, oid: int) -> Relation:
        self._load([oid])
        return self._known[oid]

    def relations(self, oids: Iterable[int]) -> list[Relation]:
        """Each once, by name. One that no longer exists is left out."""
        self._load(oids := list(oids))
        found = {self._known[oid] for oid in oids if oid in self._known}
        return sorted(found, key=lambda each: each.resource)

    def with_heirs(self, relations: Iterable[Relation]) -> list[Relation]:
        return self.relations(oid for each in relations for oid in each.family)

    def named(self, names: Iterable[Name]) -> dict[Name, Relation | str]:
        """The relation, or if there is none, the resource that it would be."""
        names = list(names)
        found = self.session.records(_BY_NAME, [n[0] for n in names], [n[1] for n in names])
        self._load([each["oid"] for each in found if each["oid"]])
        return {
            name: self._known.get(each["oid"]) or resource(each["schema"], name[1])
            for name, each in zip(names, found, strict=True)
        }

    def _load(self, oids: list[int]) -> None:
        if missing := [oid for oid in oids if oid not in self._known]:
            for each in self.session.records(_RELATIONS, missing):
                asked = each.pop("asked")
                root = self._known.setdefault(each["oid"], Relation(self.session, **each))
                self._known[asked] = root


def resource(schema: str, name: str) -> str:
    """A part that holds a dot is quoted, so that `public.*` covers no schema named `public.x`."""
    return ".".join(quoted(part) if "." in part or '"' in part else part for part in (schema, name))


def resource_of(found: Relation | str) -> str:
    return found if isinstance(found, str) else found.resource
