"""One connection with one transaction, bounded in time and size. Values pass as the server's text.

No connection is used twice, so nothing that a statement leaves in a session meets the next.
"""

import json
import select
import socket
import struct
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Self

import psycopg
from psycopg import pq
from psycopg.adapt import PyFormat, Transformer

from ..base import NotSent
from ..rehearsals import Busy, TooMuch

Values = list[str | None]

OLDEST_VERSION = 14
# Others queue behind a statement that waits for a lock, so ours soon gives way.
LOCK_WAIT_SECONDS = 2
_BUSY = {
    "40001": "Another transaction changed the same rows at that moment.",
    "40P01": "Another transaction wanted the same rows at that moment.",
    "55P03": f"Another transaction held a lock that this needs for over {LOCK_WAIT_SECONDS} s.",
}
_CANCELLED = "57014"
# A value's text must be exact and the same each time, and the server must read SQL as we do.
_SETTINGS = """
    SET LOCAL standard_conforming_strings = on; SET LOCAL DateStyle = ISO;
    SET LOCAL IntervalStyle = postgres; SET LOCAL extra_float_digits = 3;
    SET LOCAL bytea_output = hex; SET LOCAL client_min_messages = error; SET LOCAL jit = off;
    SET LOCAL lock_timeout = {lock}; SET LOCAL statement_timeout = {statement};
    SET LOCAL idle_in_transaction_session_timeout = {idle};
"""
# In Linux's `struct tcp_info`.
_BYTES_RECEIVED = struct.Struct("128xQ")


class ServerError(Exception):
    """The server refused a statement, and the connection lives."""

    def __init__(self, result: pq.abc.PGresult) -> None:
        error = psycopg.errors.error_from_result(result)
        self.diag, self.condition = error.diag, type(error).__name__
        self.sqlstate = self.diag.sqlstate or ""
        super().__init__(self.sqlstate)


@dataclass(frozen=True)
class Answer:
    columns: list[str]
    types: list[int]
    rows: list[Values]
    status: str  # such as `UPDATE 3`


class Session:
    """Each method raises NotSent, Busy, TooMuch or ServerError."""

    def __init__(self, conninfo: str, *, deadline: float, seconds: float, max_bytes: int) -> None:
        self.deadline, self._seconds, self._max_bytes = deadline, seconds, max_bytes
        try:
            patience = max(2, int(deadline - time.monotonic()))
            self._connection = psycopg.connect(conninfo, autocommit=True, connect_timeout=patience)
        except psycopg.Error as error:
            raise NotSent(f"Cannot connect: {_first_line(error)}") from None
        self._pg = self._connection.pgconn
        self._socket = socket.socket(fileno=socket.dup(self._pg.socket))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """It waits for the rollback, so that no lock outlives the call."""
        if self._pg.transaction_status in (
            pq.TransactionStatus.INTRANS,
            pq.TransactionStatus.INERROR,
        ):
            self.deadline = time.monotonic() + LOCK_WAIT_SECONDS
            with suppress(NotSent, TooMuch, ServerError):
                self.script("ROLLBACK")
        self._socket.close()
        self._connection.close()

    def begin(self, *, writing: bool, snapshot: str = "", allow_superuser: bool) -> None:
        if self._pg.server_version < OLDEST_VERSION * 10_000:
            raise NotSent(
                f"The server is too old: this needs PostgreSQL {OLDEST_VERSION} or later."
            )
        left = max(1, int((self.deadline - time.monotonic()) * 1000))
        start = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ {'WRITE' if writing else 'ONLY'};"
        if snapshot:
            start += f"SET TRANSACTION SNAPSHOT {psycopg.sql.quote(snapshot)};"
        start += _SETTINGS.format(
            lock=int(LOCK_WAIT_SECONDS * 1000), statement=left, idle=left + 5000
        )
        try:
            answer = self.script(start + "SHOW is_superuser")
        except ServerError as error:
            raise NotSent(f"Cannot begin a transaction: {error.diag.message_primary}") from None
        if answer.rows != [["off"]] and not allow_superuser:
            raise NotSent(
                "The role is a superuser, which no limit of the database holds. Use a role with "
                "rights on its tables alone, or set allow_superuser: true."
            )

    def script(self, sql: str) -> Answer:
        """For our own statements alone: it runs any number."""
        with self._connected():
            self._pg.send_query(sql.encode())
            return _answer(self._result())

    def run(self, sql: str, *values: Any, types: Sequence[int] | None = None) -> Answer:
        """The protocol takes one statement only."""
        with self._connected():
            self._pg.send_query_params(sql.encode(), list(map(_encoded, values)), types)
            return _answer(self._result())

    def value(self, sql: str, *values: Any) -> str:
        return self.run(sql, *values).rows[0][0] or ""

    def records(self, sql: str, *values: Any) -> list[dict[str, Any]]:
        """The rows of a query on the catalog, by column name and with JSON's types."""
        found = self.value(f"SELECT coalesce(json_agg(found), '[]') FROM ({sql}) found", *values)
        return list(json.loads(found))

    def analyse(self, sql: str, types: Sequence[int]) -> list[int]:
        """Have the server resolve its names, and not run it. Gives its parameters' types."""
        with self._connected():
            self._pg.send_prepare(b"", sql.encode(), types)
            self._result()
            if not types:
                return []
            self._pg.send_describe_prepared(b"")
            described = self._result()
            return [described.param_type(n) for n in range(described.nparams)]

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """After a ServerError inside, the transaction goes on as it was before."""
        self.script("SAVEPOINT attempt")
        try:
            yield
        except ServerError:
            self.script("ROLLBACK TO attempt; RELEASE attempt")
            raise
        self.script("RELEASE attempt")

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except (psycopg.OperationalError, OSError) as error:
            raise NotSent(f"The connection to the database broke: {_first_line(error)}") from None

    def _result(self) -> pq.abc.PGresult:
        while self._pg.flush():
            self._wait(select.POLLIN | select.POLLOUT)
        results = []
        while True:
            while self._pg.is_busy():
                self._wait(select.POLLIN)
            if (result := self._pg.get_result()) is None:
                break
            results.append(result)
        for result in results:
            if result.status == pq.ExecStatus.FATAL_ERROR:
                raise self._failure(ServerError(result))
        return results[-1]

    def _wait(self, events: int) -> None:
        watch = select.poll()
        watch.register(self._socket, events)
        # A second longer, so that the server's own timeout speaks first.
        left = self.deadline + 1 - time.monotonic()
        if left <= 0 or not watch.poll(left * 1000):
            try:
                self._connection.cancel_safe(timeout=LOCK_WAIT_SECONDS)
            except psycopg.Error:
                raise NotSent(f"The database did not answer in {self._seconds:g} s.") from None
            raise self._too_slow()
        self._pg.consume_input()
        if self._received() > self._max_bytes:
            raise TooMuch(f"The database's answer passed {self._max_bytes:,} bytes.")

    def _received(self) -> int:
        """libpq takes in a whole row or error of any length, so the kernel's count is asked."""
        if sys.platform != "linux":
            return 0
        info = self._socket.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _BYTES_RECEIVED.size)
        return int(_BYTES_RECEIVED.unpack(info.ljust(_BYTES_RECEIVED.size, b"\0"))[0])

    def _failure(self, error: ServerError) -> Exception:
        if error.diag.severity_nonlocalized != "ERROR":
            return psycopg.OperationalError(error.diag.message_primary or "the server hung up")
        if error.sqlstate in _BUSY:
            return Busy(_BUSY[error.sqlstate])
        return self._too_slow() if error.sqlstate == _CANCELLED else error

    def _too_slow(self) -> TooMuch:
        return TooMuch(f"It took longer than {self._seconds:g} s, and was stopped.")


def _encoded(value: Any) -> bytes | None:
    if isinstance(value, list):
        items = _as_text(value)
        return bytes(Transformer().get_dumper(items, PyFormat.TEXT).dump(items) or b"")
    return None if value is None else str(value).encode()


def _as_text(items: list[Any]) -> list[Any]:
    return [_as_text(x) if isinstance(x, list) else x if x is None else str(x) for x in items]


def _answer(result: pq.abc.PGresult) -> Answer:
    fields, get = range(result.nfields), result.get_value
    return Answer(
        [(result.fname(n) or b"").decode() for n in fields],
        [result.ftype(n) for n in fields],
        [
            [None if (raw := get(row, n)) is None else raw.decode() for n in fields]
            for row in range(result.ntuples)
        ],
        (result.command_status or b"").decode(),
    )


def _first_line(error: Exception) -> str:
    return str(error).removeprefix("connection failed: ").strip().partition("\n")[0]
