"""Calls a minute for each token. The count rides on the audit's commit, for all to see."""

import threading
import time
from collections import Counter, defaultdict

from django.db import connection
from django.utils import timezone

from gateway.identity import credentials
from gateway.identity.callers import Caller
from gateway.policy.refusals import Code, Refusal

_SAVE = """
    UPDATE identity_token
    SET calls = CASE WHEN minute = %s THEN calls + %s ELSE %s END, minute = %s, last_used_at = %s
    WHERE id = %s
"""

_lock = threading.Lock()
_minute = 0
_known: Counter[str] = Counter()
_due: set[str] = set()  # workspaces
_saved_at: dict[str, float] = {}  # by token
_unsaved: defaultdict[str, Counter[str]] = defaultdict(Counter)


class TooFast(Refusal):
    def __init__(self, limit: int) -> None:
        self.retry_after = 60 - int(time.time()) % 60
        reason = f"A token may make {limit} calls a minute. Try again in {self.retry_after} s."
        super().__init__(Code.LIMIT_EXCEEDED, reason)


def count(caller: Caller, limit: int) -> None:
    global _minute
    if caller.in_browser:
        return
    with _lock:
        if _minute != (minute := credentials.this_minute()):
            _minute = minute
            _known.clear()
            _unsaved.clear()
            _saved_at.clear()
        unsaved = _unsaved[caller.workspace]
        calls = max(_known[caller.token_id], caller.calls + unsaved[caller.token_id])
        if calls >= limit:
            raise TooFast(limit)
        _known[caller.token_id] = calls + 1
        unsaved[caller.token_id] += 1
        # A busy token is not written for each call: others may lag by a second, or 1% of the limit.
        now, last = time.monotonic(), _saved_at.get(caller.token_id)
        if last is None or now - last > 1 or unsaved[caller.token_id] > limit // 100:
            _saved_at[caller.token_id] = now
            _due.add(caller.workspace)


def is_due(workspace: str) -> bool:
    return workspace in _due


def save(workspace: str) -> None:
    """Call it with the workspace's write lock held."""
    with _lock:
        if workspace not in _due:
            return
        _due.remove(workspace)
        minute, unsaved = _minute, _unsaved.pop(workspace, None)
    if unsaved:
        now = connection.ops.adapt_datetimefield_value(timezone.now())
        with connection.cursor() as cursor:
            for token, calls in unsaved.items():
                cursor.execute(_SAVE, [minute, calls, calls, minute, now, token])
