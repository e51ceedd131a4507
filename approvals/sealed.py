"""JSON kept encrypted in a column."""

import json
from typing import Any

from django.conf import settings
from django.db import models

from . import memory
from .formats import Format


class Sealed:
    """`x = Sealed()` reads and writes the BinaryField `x_sealed`. The row must have its key."""

    def __init__(self, stored_as: Format | None = None) -> None:
        """An object whose shape is ours has a format. A target's state or a text has none."""
        self._format = stored_as

    def __set_name__(self, owner: type, name: str) -> None:
        self.name, self.column = name, f"{name}_sealed"

    def __get__(self, row: models.Model | None, owner: type) -> Any:
        if row is None:
            return self
        sealed = getattr(row, self.column)
        if sealed is None:
            return None
        opened = row.__dict__.setdefault("_opened", {})
        if self.name not in opened or opened[self.name][0] is not sealed:
            plain = settings.KEYRING.open(sealed, context=self._context(row))
            value = json.loads(plain)
            opened[self.name] = (sealed, self._format.load(value) if self._format else value)
        return opened[self.name][1]

    def __set__(self, row: models.Model, value: Any) -> None:
        sealed = None
        if value is not None:
            value = self._format.dump(value) if self._format else value
            sealed = settings.KEYRING.seal(json.dumps(value).encode(), context=self._context(row))
            memory.note(len(sealed))
        setattr(row, self.column, sealed)

    def _context(self, row: models.Model) -> str:
        assert row.pk
        return f"{row._meta.label_lower} {row.pk} {self.name}"
