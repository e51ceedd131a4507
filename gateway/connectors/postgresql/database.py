"""One call's way to a database: whose credential, for how long, and how much it may receive."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from gateway.config.targets import Target

from .addresses import Dsn
from .session import Session

# A rehearsal reads each row, its place and its neighbours' places.
_RECEIVED_FOR_EACH_KEPT_BYTE = 4
_FOR_THE_CATALOG = 8 * 1024 * 1024


@dataclass(frozen=True)
class Database:
    name: str
    settings: Target
    dsn: Dsn
    max_bytes: int
    seconds: float
    deadline: float

    @property
    def overdue(self) -> bool:
        return time.monotonic() >= self.deadline

    @contextmanager
    def open(self, *, writing: bool = False, snapshot: str = "") -> Iterator[Session]:
        """In a transaction, which is rolled back unless the caller commits it."""
        conninfo = self.dsn.guarded(
            self.settings.network.allow, f"targets.{self.name}.network.allow"
        )
        room = _RECEIVED_FOR_EACH_KEPT_BYTE * self.max_bytes + _FOR_THE_CATALOG
        with Session(
            conninfo, deadline=self.deadline, seconds=self.seconds, max_bytes=room
        ) as made:
            made.begin(
                writing=writing, snapshot=snapshot, allow_superuser=self.settings.allow_superuser
            )
            yield made
