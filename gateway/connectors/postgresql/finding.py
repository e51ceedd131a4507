"""Finding the row versions that our transaction has made and ended in one table.

A second connection holds the snapshot from which ours began. A version that only it can see is
gone, and one that only we can see is new. The server counts both kinds, so we know when we have
them all, and the table is read through only when the cheaper leads fall short.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from .catalog import Relation
from .session import ServerError, Session, Values
from .versions import Shape, Version, by_leaf

# Our row locks are held meanwhile.
LARGEST_SCAN_BYTES = 256 * 1024 * 1024
_MOST_CANDIDATES = 200_000
# A table grows by up to 64 pages at a time, so its last ones may be empty.
_LAST_PAGES = 128
_SIZES = """
    SELECT pg_relation_size(oid) AS bytes,
        pg_relation_size(oid) / current_setting('block_size')::int AS pages
    FROM unnest($1::oid[]) oid
"""
_SUCCESSORS = """
    SELECT place, currtid2($1::oid::regclass::text, place) FROM unnest($2::tid[]) place
    WHERE has_table_privilege($1::oid, 'SELECT')
"""
# Whatever a later transaction did is outside the snapshot, so this finds our subtransactions too.
_OURS = "age(t.{0}) <= age($1::xid8::xid)"


@dataclass(frozen=True)
class Views:
    then: Session
    now: Session
    transaction: str


class Finder:
    def __init__(self, views: Views, relation: Relation, counted: Counter[str]) -> None:
        self._views, self.relation, self.counted = views, relation, counted
        self.shape = Shape.of(relation)
        self.gone: dict[Version, Values] = {}
        self.new: dict[Version, Values] = {}
        self.successors: dict[Version, Version] = {}
        # For a new version: the one that a statement made, and something after it changed.
        self.origins: dict[Version, Version] = {}
        self._seen: set[Version] = set()
        self._passing = 0  # made by one of our statements, and ended by another
        self._read_through = False

    @property
    def complete(self) -> bool:
        lacking = self._lacking()
        # Under row-level security a scan may miss rows, and an unchanged row may go out of sight.
        whole_view = self._read_through and not self.relation.hides_rows
        return lacking == (0, 0) or (whole_view and min(lacking) >= 0)

    def follow(self, leads: Iterable[Version]) -> None:
        """Each was seen in our transaction, so one that neither view shows was ours."""
        passing = self._consider(leads)
        self._passing += len(passing)
        self.origins |= {latest: made for made, latest in self._latest(passing).items()}
        self._consider(self.origins)
        self._link()

    def look_up(self, positions: Sequence[int], wanted: Sequence[Sequence[str | None]]) -> None:
        for session in (self._views.now, self._views.then):
            if not self.complete:
                self._consider(at for _, at, _ in self.shape.having(session, positions, wanted))
                self._link()

    def search(self) -> None:
        """For rows of which no statement and no foreign key tells."""
        if self.complete:
            return
        now, shape, ours = self._views.now, self.shape, self._views.transaction
        leaves = self.relation.family if self.relation.kind == "p" else [self.relation.oid]
        sizes, made = now.records(_SIZES, leaves), self._lacking()[0]
        limit, new = f"LIMIT {_MOST_CANDIDATES}", _OURS.format("xmin")
        small = sum(each["bytes"] for each in sizes) <= LARGEST_SCAN_BYTES
        if made > 0 and shape.key:
            newest = ", ".join(f"{shape.names([position])} DESC" for position in shape.key)
            self._try(shape.where(now, f"true ORDER BY {newest} LIMIT {made}"))
        if self._lacking()[0] > 0 and len(sizes) == 1:
            tail = f"({max(0, sizes[0]['pages'] - _LAST_PAGES - made)},0)"
            self._try(shape.where(now, f"{new} AND t.ctid >= $2::tid {limit}", ours, tail))
        if self.complete or not small:
            return
        scans = [(now, new, [ours]), (self._views.then, _OURS.format("xmax"), [ours])]
        # Where someone else also locked a row, `xmax` names a group, and not our transaction.
        scans.append((self._views.then, "t.xmax <> '0'", []))
        for session, condition, values in scans:
            found = shape.where(session, f"{condition} {limit}", *values)
            self._try(found)
            if self.complete or len(found) == _MOST_CANDIDATES:
                return
        self._read_through = True

    def _lacking(self) -> tuple[int, int]:
        """How many new versions, and how many ended ones, are still to be found."""
        updated = self.counted["updated"] - self._passing
        made, ended = self.counted["inserted"] + updated, self.counted["deleted"] + updated
        return made - len(self.new), ended - len(self.gone)

    def _try(self, versions: Iterable[Version]) -> None:
        self._consider(versions)
        self._link()

    def _consider(self, versions: Iterable[Version]) -> set[Version]:
        """Gives those that neither view shows."""
        fresh = set(versions) - self._seen
        self._seen |= fresh
        then, now = self._views.then, self._views.now
        before, after = self.shape.present(then, fresh), self.shape.present(now, fresh)
        self.gone |= self.shape.read(then, before - after)
        self.new |= self.shape.read(now, after - before)
        return fresh - before - after

    def _latest(self, versions: Iterable[Version]) -> dict[Version, Version]:
        now, found = self._views.now, {}
        for leaf, places in by_leaf(versions):
            with suppress(ServerError), now.savepoint():
                for old, latest in now.run(_SUCCESSORS, leaf, places).rows:
                    found[leaf, old or ""] = leaf, latest or ""
        return found

    def _link(self) -> None:
        """From the old half of an update to the new, and back."""
        now, shape = self._views.now, self.shape
        if self.counted["updated"]:
            self.successors |= self._latest(self.gone.keys() - self.successors.keys())
            self._consider(self.successors.values())
        for session, known, side in ((now, self.gone, 0), (self._views.then, self.new, 1)):
            if shape.key and self._lacking()[side] > 0:
                keys = [shape.key_of(values) for values in known.values()]
                self._consider(at for _, at, _ in shape.having(session, shape.key, keys))
