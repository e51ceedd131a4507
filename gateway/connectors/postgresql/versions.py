"""Reading a table's row versions by where they lie, or by the values of some columns."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from .catalog import Relation
from .effects import Table
from .session import Answer, Session, Values
from .statements import quoted

# A table's or partition's oid, and a ctid. An update makes a new version in another place.
Version = tuple[str, str]


@dataclass(frozen=True)
class Shape:
    source: str
    columns: list[str]
    types: list[str]
    key: list[int]

    @classmethod
    def of(cls, relation: Relation) -> "Shape":
        names, types = [c.name for c in relation.columns], [c.type for c in relation.columns]
        return cls(relation.source, names, types, relation.key)

    @classmethod
    def stored(cls, table: Table) -> "Shape":
        return cls(table["source"], table["columns"], table["types"], table["key"])

    def key_of(self, values: Values) -> tuple[str | None, ...]:
        return tuple(values[position] for position in self.key)

    def where(self, session: Session, condition: str, *values: object) -> list[Version]:
        return found_in(session.run(f"{self._select([])} WHERE {condition}", *values))

    def present(self, session: Session, versions: Iterable[Version]) -> set[Version]:
        return {
            version
            for leaf, places in by_leaf(versions)
            for version in self.where(session, at("t"), leaf, places)
        }

    def read(self, session: Session, versions: Iterable[Version]) -> dict[Version, Values]:
        """In the order of the key."""
        order = self.names(self.key) if self.key else "t.ctid"
        query = f"{self._select(self.columns)} WHERE {at('t')} ORDER BY {order}"
        return {
            (leaf, row[1] or ""): row[2:]
            for leaf, places in by_leaf(versions)
            for row in session.run(query, leaf, places).rows
        }

    def having(
        self,
        session: Session,
        positions: Sequence[int],
        wanted: Sequence[Sequence[str | None]],
        *,
        whole: bool = False,
    ) -> Iterator[tuple[int, Version, Values]]:
        """The rows with any of these values in these columns, each with its index in `wanted`."""
        if not wanted:
            return
        numbers = range(1, len(positions) + 1)
        arrays = ", ".join(f"${n}::text[]" for n in numbers)
        names = ", ".join(f"c{n}" for n in numbers)
        same = " AND ".join(
            f"{self.names([position])} = wanted.c{n}::{self.types[position]}"
            for n, position in zip(numbers, positions, strict=True)
        )
        query = (
            f"{self._select(self.columns if whole else [], 'wanted.n, ')} "
            f"JOIN unnest({arrays}) WITH ORDINALITY wanted({names}, n) "
            f"ON {same}"
        )
        for n, leaf, place, *values in session.run(
            query, *map(list, zip(*wanted, strict=True))
        ).rows:
            yield int(n or 0) - 1, (leaf or "", place or ""), values

    def names(self, positions: Iterable[int]) -> str:
        return ", ".join(quoted("t", self.columns[position]) for position in positions)

    def _select(self, columns: list[str], first: str = "") -> str:
        names = ", ".join(["t.tableoid", "t.ctid", *(quoted("t", name) for name in columns)])
        return f"SELECT {first}{names} FROM {self.source} t"


def at(alias: str) -> str:
    """A condition that takes one item of `by_leaf` as its parameters."""
    return f"{alias}.tableoid = $1::oid AND {alias}.ctid = ANY($2::tid[])"


def by_leaf(versions: Iterable[Version]) -> list[tuple[str, list[str]]]:
    places = defaultdict(list)
    for leaf, place in versions:
        places[leaf].append(place)
    return sorted(places.items(), key=lambda item: int(item[0]))


def found_in(answer: Answer) -> list[Version]:
    """From an answer whose last two columns are `tableoid` and `ctid`."""
    return [(row[-2] or "", row[-1] or "") for row in answer.rows]
