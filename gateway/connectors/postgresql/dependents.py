"""What the catalog knows of a relation that a statement will change unrehearsed."""

from collections.abc import Iterable

from approvals.types import Json

from .catalog import KINDS, Catalog, Relation

_SIZE = """
    SELECT sum(pg_total_relation_size(oid))::int8 AS bytes,
        sum(CASE WHEN relkind NOT IN ('r', 'm') THEN 0
            ELSE greatest(reltuples, pg_stat_get_live_tuples(oid)) END)::int8 AS rows
    FROM pg_catalog.pg_class WHERE oid = ANY($1::oid[])
"""
_VIEWS = """
    SELECT DISTINCT r.ev_class::int8 AS oid FROM pg_catalog.pg_depend d
    JOIN pg_catalog.pg_rewrite r ON r.oid = d.objid
    WHERE d.classid = 'pg_catalog.pg_rewrite'::regclass AND r.ev_class <> d.refobjid
        AND d.refclassid = 'pg_catalog.pg_class'::regclass AND d.refobjid = ANY($1::oid[])
"""
_UNDER = """
    SELECT DISTINCT d.refobjid::int8 AS oid FROM pg_catalog.pg_rewrite r
    JOIN pg_catalog.pg_depend d ON d.objid = r.oid
    WHERE r.ev_class = $1 AND r.ev_type = '1' AND d.classid = 'pg_catalog.pg_rewrite'::regclass
        AND d.refclassid = 'pg_catalog.pg_class'::regclass
"""
_INDEXED = "SELECT indrelid::int8 AS oid FROM pg_catalog.pg_index WHERE indexrelid = $1"


def table_of(catalog: Catalog, relation: Relation) -> Relation:
    """An index stands for its table."""
    found = catalog.session.records(_INDEXED, relation.oid) if relation.kind in "iI" else []
    return catalog[found[0]["oid"]] if found else relation


def views_on(catalog: Catalog, relation: Relation) -> list[Relation]:
    return catalog.relations(e["oid"] for e in catalog.session.records(_VIEWS, relation.family))


def read_through(catalog: Catalog, start: Iterable[Relation]) -> set[Relation]:
    """What selecting from these reads: their heirs too, and whatever lies under a view."""
    found = set(waiting := catalog.with_heirs(start))
    while waiting:
        if (each := waiting.pop()).kind == "v":
            under = [row["oid"] for row in catalog.session.records(_UNDER, each.oid)]
            fresh = set(catalog.with_heirs(catalog.relations(under))) - found
            found |= fresh
            waiting += fresh
    return found


def referring_to(catalog: Catalog, relation: Relation) -> list[Relation]:
    keys = [key for key in relation.foreign_keys if catalog[key.parent] is relation]
    return [each for each in catalog.relations(key.child for key in keys) if each is not relation]


def swept_along(catalog: Catalog, start: Iterable[Relation], *, truncating: bool) -> set[Relation]:
    """What CASCADE empties, or else drops or takes a foreign key from."""
    found = set(waiting := list(start))
    losing_a_key = {other for each in found for other in referring_to(catalog, each)}
    while waiting:
        fresh = set((referring_to if truncating else views_on)(catalog, waiting.pop())) - found
        found |= fresh
        waiting += fresh
    return found | losing_a_key


def facts(catalog: Catalog, relation: Relation) -> Json:
    stores = relation.kind in "rpm"
    size = catalog.session.records(_SIZE, relation.family)[0] if stores else {}
    depending = [*referring_to(catalog, relation), *views_on(catalog, relation)]
    return {
        "name": relation.resource,
        "kind": KINDS.get(relation.kind, "relation"),
        **size,
        "dependents": [{"name": e.resource, "kind": KINDS.get(e.kind)} for e in depending],
    }
