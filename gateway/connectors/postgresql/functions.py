"""Which of the functions that a statement may call are known to be harmless.

It goes by name, and a name is harmless only if every function that it could stand for is. What a
function declares about itself counts only where a superuser installed it.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .catalog import FIRST_USER_OID, resource
from .session import Session
from .statements import Statement

# Volatile or stable, and yet they only give a value.
_ONLY_A_VALUE = re.compile(
    r"random(_normal)?|array_(shuffle|sample)|clock_timestamp|timeofday|pg_sleep(_for|_until)?"
    r"|gen_random_(uuid|bytes)|gen_salt|uuidv[47]|uuid_generate_v(1|1mc|4)|unaccent|currval|lastval"
    r"|pg_(typeof|size_pretty|size_bytes|column_size|backend_pid|input_is_valid|collation_for)"
)
# They read what a catalog holds, and need a grant on it.
_AS_IF_READING = {
    "pg_catalog.pg_settings": re.compile("current_setting"),
    "pg_catalog.pg_class": re.compile(
        r"pg_get_(\w+def|expr|userbyid|serial_sequence)|\w+_description|pg_\w+_is_visible"
        r"|pg_(total_relation|relation|table|indexes|database)_size"
    ),
}
# They read whatever table or query their argument names.
READS_ANY_TABLE = re.compile(r"\w+_to_xml\w*|ts_stat|ts_rewrite|crosstab\d?|connectby|dblink\w*")
_ABOUT_THE_SERVER = re.compile(r"(pg|txid|lo|binary_upgrade)_\w+")

_CANDIDATES = """
    WITH called(oid) AS (
        SELECT p.oid FROM unnest($1::text[], $2::text[]) asked(schema, name)
        JOIN pg_catalog.pg_proc p ON p.proname = asked.name::name
        JOIN pg_catalog.pg_namespace n ON n.oid = p.pronamespace AND CASE asked.schema
            WHEN '' THEN n.nspname = ANY(current_schemas(true)) ELSE n.nspname = asked.schema END
        UNION
        SELECT p.oid FROM pg_catalog.pg_proc p
        JOIN pg_catalog.pg_namespace n ON n.oid = p.pronamespace
        WHERE p.proname = ANY($3::name[]) AND n.nspname = ANY(current_schemas(true))
            AND p.pronargs > 0 AND p.pronargs - p.pronargdefaults <= 1
            AND p.proargtypes[0] <> 'internal'::regtype
        UNION
        SELECT o.oprcode FROM pg_catalog.pg_operator o
        WHERE o.oprname = ANY($4::name[]) AND o.oid >= $6::oid
        UNION
        SELECT c.castfunc FROM pg_catalog.pg_cast c
        JOIN pg_catalog.pg_type t ON t.oid = c.casttarget
        WHERE t.typname = ANY($5::name[]) AND c.castfunc >= $6::oid
    )
    SELECT n.nspname AS schema, p.proname AS name, p.provolatile AS volatility,
        p.oid < $6::oid AS built_in, EXISTS (
            SELECT FROM pg_catalog.pg_depend d
            WHERE d.classid = 'pg_catalog.pg_proc'::regclass AND d.objid = p.oid
                AND d.deptype IN ('e', 'i')
        ) AS installed,
        p.proname = ANY($2::name[] || $3::name[]) AS by_name
    FROM called JOIN pg_catalog.pg_proc p USING (oid)
    JOIN pg_catalog.pg_namespace n ON n.oid = p.pronamespace
"""


@dataclass
class Judged:
    unknown: set[str] = field(default_factory=set)
    # Those that the configuration calls harmless.
    listed: set[str] = field(default_factory=set)
    reads: set[str] = field(default_factory=set)


def judge(
    session: Session, statements: Sequence[Statement], listed: Mapping[str, list[str]]
) -> Judged:
    called = [name for each in statements for name in each.functions]
    attributes = {name for each in statements for name in each.attributes}
    operators = {name for each in statements for _, name in each.operators}
    casts = {name for each in statements for name in each.casts}
    judged = Judged()
    if not (called or attributes or operators or casts):
        return judged
    asked = [s for s, _ in called], [n for _, n in called], [*attributes], [*operators], [*casts]
    for function in session.records(_CANDIDATES, *asked, FIRST_USER_OID):
        name = resource(function["schema"], function["name"])
        catalogs = [c for c, names in _AS_IF_READING.items() if names.fullmatch(function["name"])]
        if name in listed:
            judged.listed.add(name)
            judged.reads.update(listed[name])
        elif catalogs and function["built_in"]:
            judged.reads.update(catalogs)
        elif not is_harmless(function):
            judged.unknown.add(name)
    return judged


def is_harmless(function: Mapping[str, Any]) -> bool:
    name, volatility = function["name"], function["volatility"]
    if not (function["built_in"] or function["installed"]) or READS_ANY_TABLE.fullmatch(name):
        return False
    if _ONLY_A_VALUE.fullmatch(name):
        return True
    if function["built_in"]:
        return volatility != "v" and not _ABOUT_THE_SERVER.fullmatch(name)
    # An extension's operator that is merely stable depends on a setting, as `%` of pg_trgm does.
    return bool(volatility == "i" or (volatility == "s" and not function["by_name"]))
