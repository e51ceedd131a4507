"""From the versions that went and came to rows that were deleted, updated and inserted."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable

from . import probes
from .effects import Cause, Row
from .finding import Finder
from .running import Leads
from .session import Values
from .versions import Version


def rows(finder: Finder, leads: Leads) -> list[Row]:
    shape, gone, new = finder.shape, finder.gone, finder.new
    pairs = {old: latest for old, latest in finder.successors.items() if latest in new}
    if shape.key:
        _pair(finder, pairs, shape.key_of)
    if finder.relation.kind == "p":
        # A row that moves to another partition has no successor, and its key has changed.
        assigned = {each.name for change in leads.changes for each in probes.assignments(change)}
        kept = [n for n, name in enumerate(shape.columns) if name not in assigned]
        for alike in (kept, [n for n in kept if n in shape.key], []):
            _pair(finder, pairs, _values_at(alike), apart=leads.unpaired)

    def row(old: Version | None, made: Version | None) -> Row:
        unled: Cause = "statement" if leads.blind else "trigger"
        places = old, made, made and finder.origins.get(made)
        causes = [leads.causes[at] for at in places if at in leads.causes and at]
        found = Row(
            before=gone[old] if old else None,
            after=new[made] if made else None,
            by=causes[0] if causes else unled,
        )
        if not shape.key:
            found["at"] = list(made or old or ())
        return found

    paired = set(pairs.values())
    return [
        *(row(old, pairs.get(old)) for old in gone),
        *(row(None, made) for made in new if made not in paired),
    ]


def _values_at(positions: list[int]) -> Callable[[Values], Hashable]:
    return lambda values: tuple(values[n] for n in positions)


def _pair(
    finder: Finder,
    pairs: dict[Version, Version],
    likeness: Callable[[Values], Hashable],
    apart: frozenset[Version] | set[Version] = frozenset(),
) -> None:
    taken = {*pairs.values(), *apart}
    free: dict[Hashable, deque[Version]] = defaultdict(deque)
    for version, values in finder.new.items():
        if version not in taken:
            free[likeness(values)].append(version)
    for version, values in finder.gone.items():
        if version not in pairs and version not in apart and (alike := free.get(likeness(values))):
            pairs[version] = alike.popleft()
