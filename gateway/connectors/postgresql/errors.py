"""A server's error, in words for the agent."""

from collections.abc import Sequence

from ..rehearsals import Rejected
from .session import ServerError

_LONGEST = 2000
_CONSTRAINT_VIOLATED = "23"


def rejected(error: ServerError, quotes: Sequence[str] = (), *, detail: bool = True) -> Rejected:
    """`quotes` are the tables whose values the message may hold."""
    diag = error.diag
    parts = [diag.message_primary, diag.message_detail if detail else None, diag.message_hint]
    words = " ".join(f"{part[:_LONGEST].rstrip('.')}." for part in parts if part)
    message = f"PostgreSQL says: {words} (SQLSTATE {error.sqlstate})"
    return Rejected(message, plain=plain(error), quotes=quotes)


def plain(error: ServerError) -> str:
    """Only a violated constraint's message is sure to hold names, and no value."""
    if error.sqlstate.startswith(_CONSTRAINT_VIOLATED) and error.diag.table_name:
        return f"PostgreSQL says: {error.diag.message_primary}. (SQLSTATE {error.sqlstate})"
    return (
        f"PostgreSQL refused it: {error.condition} (SQLSTATE {error.sqlstate}). "
        "Its message is left out, because it may quote values that are not for you."
    )
