"""The desk's own database. The gateway never opens it: it knows only what the tools answer."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

Row = dict[str, Any]

TABLES = {
    "projects": "slug PRIMARY KEY, name, public, summary",
    "manuals": "project, slug, title, approved, text",
    "incidents": "project, day, asset, text",
    "tickets": "id INTEGER PRIMARY KEY AUTOINCREMENT, project, title, text, status, reference",
    "dispatches": "id INTEGER PRIMARY KEY, ticket, recipient, text, cost_limit_cents",
}
FIRST_ROWS = {
    "projects": ":slug, :name, :public, :summary",
    "manuals": ":project, :slug, :title, :approved, :text",
    "incidents": ":project, date('now', -:days_ago || ' days'), :asset, :text",
}


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        # Each web and worker process starts a desk of its own, and any may be the first.
        with self._transaction() as database:
            if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                _fill(database)

    def rows(self, statement: str, *values: object) -> list[Row]:
        with self._transaction() as database:
            return [dict(row) for row in database.execute(statement, values)]

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self.path, timeout=20)) as database, database:
            database.row_factory = sqlite3.Row
            database.execute("BEGIN IMMEDIATE")
            yield database


def _fill(database: sqlite3.Connection) -> None:
    records = YAML(typ="safe", pure=True).load(Path(__file__).with_name("records.yaml"))
    for table, columns in TABLES.items():
        database.execute(f"CREATE TABLE {table} ({columns})")
    for table, values in FIRST_ROWS.items():
        database.executemany(f"INSERT INTO {table} VALUES ({values})", records[table])  # noqa: S608
