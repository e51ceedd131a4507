"""The settings of a `postgresql` target."""

from fnmatch import fnmatchcase
from typing import Annotated

from pydantic import Field, StrictInt

from .fields import SecretRef, Section

RowLimit = Annotated[StrictInt, Field(ge=1, le=1_000_000)]


class Table(Section):
    rehearse: bool = True


class Database(Section):
    dsn: SecretRef | None = None
    read_dsn: SecretRef | None = None
    allow_superuser: bool = False
    max_rows: RowLimit = 10_000
    max_read_rows: RowLimit = 1_000
    rehearse: bool = True
    # By a glob on `schema.table`.
    tables: dict[str, Table] = {}
    # Each is `column`, `table.column` or `schema.table.column`.
    sensitive: list[str] = []
    # Functions that an admin knows to be harmless, as `schema.name`, with the tables they read.
    functions: dict[str, list[str]] = {}

    def rehearses(self, table: str) -> bool:
        """A glob without a schema holds for every schema: a slip must not switch rehearsal on."""
        return self.rehearse and all(
            each.rehearse
            for glob, each in self.tables.items()
            if fnmatchcase(table, glob) or fnmatchcase(table, f"*.{glob}")
        )
