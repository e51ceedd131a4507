"""Audit events of calls that change nothing else, made durable in groups.

Calls that arrive while one commit is on its way to the disk share the next. Nobody is answered
before their own event is committed.
"""

import asyncio
from collections import defaultdict
from weakref import WeakKeyDictionary

from django.db import transaction

from audit import chain
from audit.events import Draft

from . import database, meter


class _Journal:
    def __init__(self) -> None:
        self.waiting: list[tuple[Draft, asyncio.Future[None]]] = []
        self.writer: asyncio.Task[None] | None = None

    async def write_all(self) -> None:
        while self.waiting:
            batches = defaultdict(list)
            for entry in self.waiting:
                batches[entry[0]["workspace"]].append(entry)
            self.waiting = []
            for workspace, batch in batches.items():
                failure = None
                try:
                    await database.run(_commit, workspace, [draft for draft, _ in batch])
                except Exception as error:
                    failure = error
                for done in (done for _, done in batch if not done.cancelled()):
                    done.set_exception(failure) if failure else done.set_result(None)
        self.writer = None


_journals: WeakKeyDictionary[asyncio.AbstractEventLoop, _Journal] = WeakKeyDictionary()


def write(draft: Draft) -> asyncio.Future[None]:
    """The event is written even if nobody awaits the future."""
    loop = asyncio.get_running_loop()
    journal = _journals.get(loop) or _journals.setdefault(loop, _Journal())
    done = loop.create_future()
    journal.waiting.append((draft, done))
    journal.writer = journal.writer or loop.create_task(journal.write_all())
    return done


def _commit(workspace: str, drafts: list[Draft]) -> None:
    with transaction.atomic():
        chain.append(workspace, drafts)  # which takes the write lock
        meter.save(workspace)
