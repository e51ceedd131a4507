"""Where foreign keys carry a deletion or an update."""

from collections.abc import Iterable, Iterator

from .catalog import Catalog, ForeignKey, Relation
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
