"""Where foreign keys carry a deletion or an update."""

from collections.abc import Iterable, Iterator

from .catalog import Catalog, ForeignKey, Relation
from .effects import Row
from .statements import quoted
from .versions import Version, at, by_leaf, found_in

# What happens to a row: it is deleted (None), or these columns are set.
Blow = frozenset[str] | None
_CASCADE, _CHANGES_THE_CHILD = "c", "cnd"


def onward(catalog: Catalog, parent: Relation, blow: Blow) -> Iterator[tuple[ForeignKey, Blow]]:
    for key in parent.foreign_keys:
        if catalog[key.parent] is not parent:
            continue
        if blow is None and key.on_delete in _CHANGES_THE_CHILD:
            yield key, None if key.on_delete == _CASCADE else frozenset(key.columns)
        elif blow and blow & set(key.referenced) and key.on_update in _CHANGES_THE_CHILD:
            yield key, frozenset(key.columns)


def reach(catalog: Catalog, start: Iterable[tuple[Relation, Blow]]) -> set[Relation]:
    """Every table that could change, whatever rows there are."""
    seen = set(waiting := list(start))
    while waiting:
        for key, blow in onward(catalog, *waiting.pop()):
            if (step := (catalog[key.child], blow)) not in seen:
                seen.add(step)
                waiting.append(step)
    return {relation for relation, _ in seen}


def children(
    catalog: Catalog, key: ForeignKey, parents: Iterable[Version], *, limit: int
) -> list[Version]:
    parent, child = catalog[key.parent], catalog[key.child]
    if not (parent.readable and child.readable):
        return []
    pairs = zip(key.columns, key.referenced, strict=True)
    joined = " AND ".join(f"{quoted('c', own)} = {quoted('p', its)}" for own, its in pairs)
    query = (
        f"SELECT c.tableoid, c.ctid FROM {parent.source} p JOIN {child.source} c ON {joined} "
        f"WHERE {at('p')} LIMIT {limit}"
    )
    answers = (catalog.session.run(query, *leaf) for leaf in by_leaf(parents))
    return [version for answer in answers for version in found_in(answer)]


def carries(key: ForeignKey) -> bool:
    return key.on_delete in _CHANGES_THE_CHILD or key.on_update in _CHANGES_THE_CHILD


def attribute(catalog: Catalog, rows: dict[Relation, list[Row]]) -> None:
    """Tell a cascade's rows from a trigger's where nothing could look ahead, as through a view."""
    waiting = list(rows)
    while waiting:
        parent = waiting.pop()
        for key in parent.foreign_keys:
            child = catalog[key.child]
            unexplained = [row for row in rows.get(child, ()) if row["by"] == "trigger"]
            if catalog[key.parent] is not parent or not unexplained:
                continue
            struck = _struck(key, parent.positions(key.referenced), rows[parent])
            positions = child.positions(key.columns)
            carried = [row for row in unexplained if _loses(row, positions) in struck]
            for row in carried:
                row["by"] = "cascade"
            waiting += [child] if carried else []


def _struck(key: ForeignKey, positions: list[int], rows: list[Row]) -> set[tuple[str | None, ...]]:
    """The values that the call itself takes away, and whose loss this key passes on."""
    return {
        lost
        for row in rows
        if row["by"] != "trigger"
        and (key.on_update if row["after"] else key.on_delete) in _CHANGES_THE_CHILD
        and (lost := _loses(row, positions))
    }


def _loses(row: Row, positions: list[int]) -> tuple[str | None, ...] | None:
    old, new = (
        side and tuple(side[n] for n in positions) for side in (row["before"], row["after"])
    )
    return old if old and old != new and None not in old else None
