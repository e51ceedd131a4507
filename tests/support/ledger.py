"""The test bank's own record: what was asked of it, what it did, and how it should misbehave.

It is a file, so it outlives the bank's process, and a test reads it without asking the gateway.
"""

import json
import sqlite3
import time
from contextlib import closing

from .waiting import wait_for

FAULTS = {
    "drop_reply": "does it, then breaks the connection (over stdio: exits)",
    "drop_request": "breaks the connection and does nothing",
    "http_500": "does it, then answers 500 (over stdio: an internal error)",
    "http_429": "does nothing and answers 429, with `seconds` as Retry-After unless that is 0",
    "missing_capability": "does nothing and answers with the MCP error -32021",
    "cancellable": "waits for `release`, then does it, unless the caller has gone",
    "hang_then_error": "waits for `release`, does nothing and answers isError",
    "hang_before": "waits for `release`, then does it, even if the caller has gone",
    "hang_after": "does it, then waits for `release`",
    "do_nothing": "says ok and does nothing",
    "do_other": "says ok and does something else: one cent more, another text or account",
    "show_late": "does it, but reads show it only after `seconds`",
    "error_before": "does nothing and answers isError",
    "error_after": "does it and answers isError",
    "text_failure": "does nothing and answers `Error: declined` without isError",
}
DEFAULT_LIMIT = 1000

SCHEMA = """
PRAGMA journal_mode=WAL;
CREATE TABLE IF NOT EXISTS calls (id INTEGER PRIMARY KEY, tool, arguments, fault);
CREATE TABLE IF NOT EXISTS effects (id INTEGER PRIMARY KEY, tool, arguments, shown_from, outside);
CREATE UNIQUE INDEX IF NOT EXISTS once ON effects (json_extract(arguments, '$.idempotency_key'));
CREATE TABLE IF NOT EXISTS faults (id INTEGER PRIMARY KEY, tool, kind, times, seconds);
CREATE TABLE IF NOT EXISTS hangs (id INTEGER PRIMARY KEY AUTOINCREMENT, tool);
CREATE TABLE IF NOT EXISTS descriptions (tool PRIMARY KEY, text);
"""


class Ledger:
    def __init__(self, path):
        self.path = str(path)
        with closing(sqlite3.connect(self.path, timeout=60)) as connection:
            connection.executescript(SCHEMA)

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.path, timeout=60, isolation_level=None)) as connection:
            # Safe against a killed process, which is all that the tests do to it.
            connection.execute("PRAGMA synchronous=OFF")
            return connection.execute(statement, values).fetchall()

    # What happened

    def calls(self, tool=None):
        """The arguments of every call that arrived, reads too, whatever came of it."""
        rows = self.sql("SELECT arguments FROM calls WHERE ?1 IS NULL OR tool = ?1", tool)
        return [json.loads(arguments) for (arguments,) in rows]

    def effects(self, tool=None):
        """The arguments of every change that a call really made, oldest first."""
        query = "SELECT arguments FROM effects WHERE NOT outside AND (?1 IS NULL OR tool = ?1)"
        return [json.loads(arguments) for (arguments,) in self.sql(f"{query} ORDER BY id", tool)]

    def payments(self):
        return [effect for effect in self.effects() if "cents" in effect]

    def limit(self, account, *, as_shown=False):
        changes = self.matching("account", account, "set_limit", as_shown=as_shown)
        return changes[-1]["limit"] if changes else DEFAULT_LIMIT

    def is_closed(self, account, *, as_shown=False):
        return bool(self.matching("account", account, "close_account", as_shown=as_shown))

    def note(self, number):
        query = "SELECT arguments FROM effects WHERE tool = ? AND id = ? AND shown_from <= ?"
        rows = self.sql(query, "create_note", number, time.time())
        return {"id": number, **json.loads(rows[0][0])} if rows else None

    def matching(self, field, value, *tools, as_shown=False):
        rows = self.sql(
            "SELECT id, tool, arguments FROM effects"
            " WHERE json_extract(arguments, ?) = ? AND shown_from <= ? ORDER BY id",
            f"$.{field}",
            value,
            time.time() if as_shown else float("inf"),
        )
        return [{"id": id_, **json.loads(text)} for id_, tool, text in rows if tool in tools]

    # Changes that the gateway had no part in

    def change_limit(self, account, limit):
        self.record_effect("set_limit", {"account": account, "limit": limit}, outside=True)

    def describe(self, tool, text):
        self.sql("INSERT OR REPLACE INTO descriptions VALUES (?, ?)", tool, text)

    # Faults

    def fault(self, tool, kind, *, times=1, seconds=1.0):
        """Spoil the tool's next calls; `times=None` is until `heal`. Faults queue up in order."""
        assert kind in FAULTS, f"{kind} is not one of {', '.join(FAULTS)}"
        self.sql("INSERT INTO faults VALUES (NULL, ?, ?, ?, ?)", tool, kind, times, seconds)

    def hanging(self):
        return [tool for (tool,) in self.sql("SELECT tool FROM hangs")]

    def wait_until_hanging(self, count=1):
        wait_for(lambda: len(self.hanging()) >= count, what="a call to hang in the bank")

    def release(self):
        self.sql("DELETE FROM hangs")

    def heal(self):
        self.sql("DELETE FROM faults")
        self.release()

    def reset(self):
        self.heal()
        for table in ("calls", "effects", "descriptions"):
            self.sql(f"DELETE FROM {table}")

    # The bank's side

    def record_call(self, tool, arguments):
        """Returns the fault that this call must suffer, and its seconds."""
        taken = self.sql(
            "UPDATE faults SET times = times - 1 WHERE id ="
            " (SELECT min(id) FROM faults WHERE tool = ? AND coalesce(times, 1) > 0)"
            " RETURNING kind, seconds",
            tool,
        )
        fault, seconds = taken[0] if taken else (None, 0)
        self.sql("INSERT INTO calls VALUES (NULL, ?, ?, ?)", tool, json.dumps(arguments), fault)
        return fault, seconds

    def record_effect(self, tool, arguments, *, delay=0, outside=False):
        """Returns the effect's id; for an idempotency key already seen, that of the first."""
        values = tool, json.dumps(arguments), time.time() + delay if delay else 0, outside
        query = "INSERT OR IGNORE INTO effects VALUES (NULL, ?, ?, ?, ?) RETURNING id"
        if made := self.sql(query, *values):
            return made[0][0]
        return self.matching("idempotency_key", arguments["idempotency_key"], tool)[0]["id"]
