"""The tree over a workspace's stored events. Event n is leaf n - 1."""

from audit import merkle, stored
from audit.errors import Invalid
from audit.models import Node

# Subtrees of 256 events and more are stored; smaller ones are hashed when they are needed.
LOWEST_STORED_LEVEL = 8


class StoredTree:
    """Answers for the part of the tree that a checkpoint covers."""

    def __init__(self, workspace: str) -> None:
        self.workspace = workspace
        self._known: dict[tuple[int, int], bytes] = {}

    def subtree(self, level: int, position: int) -> bytes:
        if (level, position) not in self._known:
            try:
                if level >= LOWEST_STORED_LEVEL:
                    nodes = Node.objects.filter(workspace=self.workspace)
                    node = nodes.get(level=level, position=position)
                    self._known[level, position] = bytes.fromhex(node.hash)
                else:
                    self._hash_tile(position << level >> LOWEST_STORED_LEVEL)
                return self._known[level, position]
            except (Node.DoesNotExist, KeyError, ValueError):
                raise Invalid("Part of the stored tree is missing or damaged.") from None
        return self._known[level, position]

    def _hash_tile(self, tile: int) -> None:
        start = tile << LOWEST_STORED_LEVEL
        events = stored.of(self.workspace).filter(
            seq__gt=start, seq__lte=start + (1 << LOWEST_STORED_LEVEL)
        )
        frontier = merkle.Frontier()
        for index, leaf in enumerate(events.order_by("seq").values_list("hash", flat=True), start):
            for level, root in enumerate(frontier.add(bytes.fromhex(leaf))):
                self._known[level, index >> level] = root
