"""The Merkle tree of RFC 6962. Leaves are counted from 0."""

from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256

EMPTY_ROOT = sha256().digest()

# Gives the root of the complete subtree of 2^level leaves that starts at position * 2^level.
Subtrees = Callable[[int, int], bytes]


def parent(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


class Frontier:
    """A growing tree, in one hash for each bit that is set in its size."""

    def __init__(self) -> None:
        self.size = 0
        self._roots: list[bytes] = []

    @classmethod
    def at(cls, size: int, subtrees: Subtrees) -> "Frontier":
        frontier = cls()
        frontier.size = size
        frontier._roots = [subtrees(*place) for place in _cover(0, size)]
        return frontier

    def add(self, leaf: bytes) -> list[bytes]:
        """Returns the roots of the subtrees that this leaf completes, by level."""
        completed = [leaf]
        carry = self.size
        while carry & 1:
            completed.append(parent(self._roots.pop(), completed[-1]))
            carry >>= 1
        self._roots.append(completed[-1])
        self.size += 1
        return completed

    def root(self) -> bytes:
        return _fold(self._roots)


def inclusion_proof(index: int, size: int, subtrees: Subtrees) -> list[bytes]:
    return [_root(start, end, subtrees) for start, end in _siblings(index, size)]


def includes(root: bytes, size: int, index: int, leaf: bytes, proof: Sequence[bytes]) -> bool:
    if not 0 <= index < size or not _are_hashes(leaf, *proof):
        return False
    siblings = _siblings(index, size)
    if len(siblings) != len(proof):
        return False
    for (start, _), sibling in zip(siblings, proof, strict=True):
        leaf = parent(sibling, leaf) if start < index else parent(leaf, sibling)
    return leaf == root


def consistency_proof(old_size: int, size: int, subtrees: Subtrees) -> list[bytes]:
    if old_size in (0, size):
        return []
    last, siblings = _boundary(old_size, size)
    ranges = [last, *siblings] if last[0] else siblings
    return [_root(start, end, subtrees) for start, end in ranges]


def extends(root: bytes, size: int, old_root: bytes, old_size: int, proof: Sequence[bytes]) -> bool:
    """Whether the old tree is the start of the new one. An empty old tree proves nothing."""
    if not 0 < old_size <= size or not _are_hashes(*proof):
        return False
    if old_size == size:
        return not proof and root == old_root
    last, siblings = _boundary(old_size, size)
    hashes = list(proof) if last[0] else [old_root, *proof]
    if len(hashes) != len(siblings) + 1:
        return False
    old = new = hashes[0]
    for (start, _), sibling in zip(siblings, hashes[1:], strict=True):
        if start < old_size:
            old, new = parent(sibling, old), parent(sibling, new)
        else:
            new = parent(new, sibling)
    return old == old_root and new == root


def _siblings(index: int, size: int) -> list[tuple[int, int]]:
    """The ranges of leaves beside the path from a leaf up to the root."""
    start, end, ranges = 0, size, []
    while end - start > 1:
        middle = start + (1 << (end - start - 1).bit_length() - 1)
        if index < middle:
            ranges.append((middle, end))
            end = middle
        else:
            ranges.append((start, middle))
            start = middle
    return ranges[::-1]


def _boundary(old_size: int, size: int) -> tuple[tuple[int, int], list[tuple[int, int]]]:
    """The old tree's last complete subtree, and the ranges beside its path in the new tree."""
    width = old_size & -old_size
    return (old_size - width, old_size), _siblings(old_size - 1, size)[width.bit_length() - 1 :]


def _cover(start: int, end: int) -> Iterator[tuple[int, int]]:
    """The complete subtrees that make up one node's range, largest first."""
    while start < end:
        level = (end - start).bit_length() - 1
        yield level, start >> level
        start += 1 << level


def _root(start: int, end: int, subtrees: Subtrees) -> bytes:
    return _fold([subtrees(*place) for place in _cover(start, end)])


def _fold(roots: Sequence[bytes]) -> bytes:
    if not roots:
        return EMPTY_ROOT
    root = roots[-1]
    for left in reversed(roots[:-1]):
        root = parent(left, root)
    return root


def _are_hashes(*values: bytes) -> bool:
    return all(len(value) == len(EMPTY_ROOT) for value in values)
