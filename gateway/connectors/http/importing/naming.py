"""Names under `$defs` that are the same in every process."""

import hashlib
from collections.abc import Iterable

from ..schemas import Schemas


class StableSchemas(Schemas):
    def _in_order(self, references: set[str]) -> Iterable[str]:
        return sorted(references)

    def _suffix(self, reference: str) -> str:
        return hashlib.sha256(reference.encode()).hexdigest()[:12]
