"""Names under `$defs` that are the same in every process."""

import hashlib
from collections.abc import Iterable
from typing import Any

from ..document import Document
from ..schemas import Converted, Schemas


class StableSchemas(Schemas):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._done: dict[int, tuple[Any, Converted]] = {}  # The node is kept, so its id is too.

    def convert(self, node: Any) -> Converted:
        """A parameter that hundreds of operations share is converted once."""
        if id(node) not in self._done:
            self._done[id(node)] = node, super().convert(node)
        else:
            self._spend(self._done[id(node)][1].size)
        return self._done[id(node)][1]

    def _in_order(self, references: set[str]) -> Iterable[str]:
        return sorted(references)

    def _suffix(self, reference: str) -> str:
        return hashlib.sha256(reference.encode()).hexdigest()[:12]
