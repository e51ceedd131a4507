"""A text as a sequence of lines, without a string in memory for each."""

import re
from array import array
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import overload

_LINE = re.compile(r"[^\n]*\n|[^\n]+")


class LineIndex(Sequence[str]):
    def __init__(self, text: str, edges: "array[int] | None" = None) -> None:
        if edges is None:
            edges = array("I", [0])
            edges.extend(line.end() for line in _LINE.finditer(text))
        self._text, self._edges = text, edges

    def __len__(self) -> int:
        return len(self._edges) - 1

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> "LineIndex": ...
    def __getitem__(self, index: int | slice) -> "str | LineIndex":
        """Indexes are not negative, and slices have no step."""
        if isinstance(index, int):
            return self._text[self._edges[index] : self._edges[index + 1]]
        start, stop, _ = index.indices(len(self))
        return LineIndex(self._text, self._edges[start : max(start, stop) + 1])

    def __iter__(self) -> Iterator[str]:
        return (self._text[start:stop] for start, stop in pairwise(self._edges))

    def __reversed__(self) -> Iterator[str]:
        return (self._text[start:stop] for stop, start in pairwise(reversed(self._edges)))

    def joined(self, start: int, stop: int) -> str:
        return self._text[self._edges[start] : self._edges[stop]]
