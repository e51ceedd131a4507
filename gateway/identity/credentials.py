"""From a bearer token to a Caller.

This runs on every call, so it is one statement of plain SQL, and nothing is cached: a revocation
holds from the next call on.
"""

import hashlib
import json
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from django.conf import settings
from django.db import connection
from django.utils import timezone
from django.utils.module_loading import import_string

from . import callers
from .callers import Caller

STATIC_PREFIX = "cs_"
Resolver = Callable[[str], tuple[str, frozenset[str]] | None]

LIVE = """
    SELECT t.hash, w.name, w.revision, u.id, u.username, m.roles, m."groups", a.name,
           t.id, t.classes, t.kind, t.minute, t.calls,
           t.kind = 'oauth' AND (
               SELECT c.reused_at IS NOT NULL FROM oauth_connection c WHERE c.token_id = t.id
           )
    FROM identity_token t
    JOIN identity_membership m ON m.id = t.membership_id AND m.revoked_at IS NULL
    JOIN identity_user u ON u.id = m.user_id AND u.is_active
    JOIN identity_agent a ON a.id = t.agent_id AND a.revoked_at IS NULL
    JOIN identity_workspace w ON w.name = t.workspace_id
    WHERE t.revoked_at IS NULL AND (t.expires_at IS NULL OR t.expires_at > %s)
"""
BY_HASH = LIVE + "AND t.hash = %s"
BY_ID = LIVE + "AND t.id = %s"


def hashed(bearer: str) -> str:
    # Tokens are 256 random bits, so a fast hash is enough.
    return hashlib.sha256(bearer.encode(errors="replace")).hexdigest()


def authenticate(bearer: str) -> Caller | None:
    if bearer.startswith(STATIC_PREFIX):
        return _find(BY_HASH, hashed(bearer))
    for resolve in _resolvers():
        if bearer and (found := resolve(bearer)):
            token_id, classes = found
            caller = _find(BY_ID, token_id)
            if caller is None or caller.signed_out:
                return None
            return replace(caller, classes=caller.classes & classes)
    return None


def standing_now(workspace: str, user_id: str, token_id: str) -> Caller | None:
    """The authority that an earlier caller has at this moment, if any."""
    return _find(BY_ID, token_id) if token_id else callers.in_browser(user_id, workspace)


def refreshed(caller: Caller) -> Caller | None:
    return limited_to(caller, standing_now(caller.workspace, caller.user_id, caller.token_id))


def limited_to(earlier: Caller, now: Caller | None) -> Caller | None:
    """A request never gains classes, or a better sign-in, on its way."""
    if now is None or (now.signed_out and not earlier.signed_out):
        return None
    return replace(
        now, classes=now.classes & earlier.classes, authentication=earlier.authentication
    )


def _find(query: str, value: str) -> Caller | None:
    with connection.cursor() as cursor:
        cursor.execute(query, [connection.ops.adapt_datetimefield_value(timezone.now()), value])
        row = cursor.fetchone()
    return from_row(row) if row else None


def from_row(row: Sequence[Any]) -> Caller:
    _, workspace, revision, user, name, roles, groups, agent, token, classes, kind = row[:-3]
    minute, calls, signed_out = row[-3:]
    return Caller(
        workspace=workspace,
        revision=revision,
        user_id=user,
        name=name,
        roles=frozenset(_names(roles)),
        groups=_names(groups),
        agent=agent,
        token_id=token,
        classes=frozenset(_names(classes)),
        scoped=kind != "static",
        by_company=kind == "jwt",
        signed_out=bool(signed_out),
        calls=calls if minute == this_minute() else 0,
    )


def this_minute() -> int:
    return int(time.time() // 60)


def _names(column: str | list[str]) -> tuple[str, ...]:
    return tuple(json.loads(column) if isinstance(column, str) else column)


@cache
def _resolvers() -> list[Resolver]:
    return [import_string(path) for path in settings.BEARER_RESOLVERS]
