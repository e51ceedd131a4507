"""What a transaction has touched so far, by the server's own locks and counters."""

from collections import Counter, defaultdict

from .catalog import FIRST_USER_OID, Catalog, Relation
from .session import Session

READING = {"AccessShareLock", "RowShareLock"}
WRITING = {"RowExclusiveLock"}
ACTIONS = ("deleted", "updated", "inserted")

# The function and not the view `pg_locks`, which this query would then lock and find.
_LOCKS = """
    SELECT relation, mode FROM pg_catalog.pg_lock_status()
    WHERE pid = pg_catalog.pg_backend_pid() AND locktype = 'relation'
"""
_COUNTERS = """
    SELECT * FROM (
        SELECT coalesce(i.indrelid, c.oid),
            CASE WHEN relkind = 'r' THEN pg_stat_get_xact_tuples_deleted(c.oid) ELSE 0 END,
            CASE WHEN relkind = 'r' THEN pg_stat_get_xact_tuples_updated(c.oid) ELSE 0 END,
            CASE WHEN relkind = 'r' THEN pg_stat_get_xact_tuples_inserted(c.oid) ELSE 0 END,
            pg_stat_get_xact_numscans(c.oid)
        FROM pg_catalog.pg_class c LEFT JOIN pg_catalog.pg_index i ON i.indexrelid = c.oid
        WHERE relkind IN ('r', 'm', 'i')
    ) counted(oid, deleted, updated, inserted, scans) WHERE deleted + updated + inserted + scans > 0
"""


def locks(session: Session) -> list[tuple[int, str]]:
    return [(int(oid or 0), mode or "") for oid, mode in session.run(_LOCKS).rows]


def tables(catalog: Catalog, oids: list[int]) -> list[Relation]:
    return [each for each in catalog.relations(oids) if each.kind not in "iItc"]


class Meter:
    """Counts from when it is made. Work that was rolled back counts too."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        # Behind a pooler, the server's counters still hold other clients' transactions.
        self._start = self._read()

    def changed(self) -> dict[Relation, Counter[str]]:
        """Row versions, so a row that was updated twice counts twice."""
        counted = {key: n for key, n in (self._read() - self._start).items() if key[1] in ACTIONS}
        self._catalog.relations(oid for oid, _ in counted)
        found: dict[Relation, Counter[str]] = defaultdict(Counter)
        for (oid, action), count in counted.items():
            for relation in self._catalog.relations([oid]):
                found[relation][action] += count
        return found

    def touched(self) -> list[Relation]:
        """Locks go when an error is caught, and counters miss views, so both are asked."""
        oids = [oid for oid, _ in (*locks(self._catalog.session), *(self._read() - self._start))]
        found = tables(self._catalog, [oid for oid in oids if oid >= FIRST_USER_OID])
        return [each for each in found if each.kind != "S"]

    def _read(self) -> Counter[tuple[int, str]]:
        found: Counter[tuple[int, str]] = Counter()
        for oid, *counts in self._catalog.session.run(_COUNTERS).rows:
            for what, count in zip((*ACTIONS, "scans"), counts, strict=True):
                found[int(oid or 0), what] += int(count or 0)
        return found
