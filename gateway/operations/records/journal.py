"""Audit events of calls that change nothing else, made durable in groups.

Calls that arrive while one commit is on its way to the disk share the next. Nobody is answered
before their own event is committed.
"""

import asyncio
import time
from weakref import WeakKeyDictionary

from audit import chain
from audit.events import Draft
from gateway.operations.process import database
from gateway.operations.process.batching import Group

from . import rate_limit

_groups: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[str, Group[Draft, None]]]
_groups = WeakKeyDictionary()
_heads: dict[str, chain.Head] = {}
_caught_up_at: dict[str, float] = {}


def write(draft: Draft) -> asyncio.Future[None]:
    """The event is written even if nobody awaits the future."""
    groups, workspace = _groups.setdefault(asyncio.get_running_loop(), {}), draft["workspace"]
    if workspace not in groups:
        groups[workspace] = Group(lambda drafts: database.run(_commit, workspace, drafts))
    return groups[workspace].join(draft)


def only_calls_since(workspace: str, moment: float) -> bool:
    """Whether, from then to this journal's latest commit, the workspace's audit got nothing else.

    `moment` is on the monotonic clock.
    """
    return _caught_up_at.get(workspace, moment) < moment


def _commit(workspace: str, drafts: list[Draft]) -> None:
    """Unless someone else has written since, the chain still ends where this process left it."""
    head, written = _heads.pop(workspace, None), None
    if head and not rate_limit.is_due(workspace):
        written = chain.append_after(head, workspace, drafts)
    if not written:
        with chain.writing(workspace):
            written = chain.append(workspace, drafts)
            rate_limit.save(workspace)
        _caught_up_at[workspace] = time.monotonic()
    _heads[workspace] = written
