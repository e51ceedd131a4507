"""Requests whose token is missing, unknown, expired or revoked."""

from gateway.identity import credentials
from gateway.identity.models import Token

from . import counters, database, floods


async def turn_away(bearer: str) -> None:
    """Record it. A token that we once issued is recorded in its own workspace."""
    known = await database.run(_once_issued, bearer) if bearer else None
    workspace, token = known or ("default", None)
    what = "ended_token" if known else "unknown_token" if bearer else "no_token"
    counters.call(workspace, None, "deny", "unauthenticated")
    await floods.record(workspace, code="unauthenticated", what=what, token=token)


def _once_issued(bearer: str) -> tuple[str, str] | None:
    found = Token.objects.filter(hash=credentials.hashed(bearer))
    return found.values_list("workspace", "id").first()
