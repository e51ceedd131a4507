"""Whether a session with a stateful target has ended, and the words for why."""

from enum import StrEnum, auto
from weakref import WeakKeyDictionary

from django.core.exceptions import ImproperlyConfigured

from approvals import plans
from approvals.models import Operation
from audit import digests
from gateway.catalog.rulebook import Rulebook
from gateway.config.secret_use import secret_references
from gateway.connectors.base import Endpoint
from gateway.operations.call.stored import Frozen
from gateway.operations.models import TargetSession


class End(StrEnum):
    BY_TARGET = auto()
    HOLDER_GONE = auto()
    SHUTDOWN = auto()
    IDLE = auto()
    CHANGED = auto()
    ACCOUNT = auto()
    REVOKED = auto()


_BECAUSE: dict[str, str] = {
    End.BY_TARGET: "the server ended or forgot it",
    End.HOLDER_GONE: "the gateway process that held it is gone",
    End.SHUTDOWN: "the gateway process that held it was stopped",
    End.IDLE: "it was not used for too long",
    End.CHANGED: "the target was changed or removed",
    End.ACCOUNT: "its account was disconnected or replaced",
    End.REVOKED: "access was revoked",
}
_NOT_ABOUT_THE_SESSION = {"tools", "pack", "prefix", "drop_arguments"}
_NOT_ABOUT_THE_SESSION |= {"max_sessions", "session_idle"}
# Asked for each call, so plain SQL.
_BY_ID = "SELECT id, target, made_for, ended FROM operations_targetsession WHERE id = %s"

_digests: WeakKeyDictionary[Endpoint, str] = WeakKeyDictionary()


def in_words(why: str) -> str:
    because = f": {_BECAUSE[why]}" if why in _BECAUSE else ""
    return f"The session with the target has ended, and its state is gone{because}."


def made_for(endpoint: Endpoint) -> str:
    """A digest of all that a running child or session cannot follow a change of."""
    if endpoint not in _digests:
        settings = endpoint.settings
        written = settings.model_dump_json(exclude=_NOT_ABOUT_THE_SESSION, exclude_defaults=True)
        secrets = [_value(endpoint, name) for _, name in secret_references(settings)]
        known = [written, secrets, endpoint.result_bytes]
        _digests[endpoint] = digests.keyed(endpoint.workspace, "session", known)
    return _digests[endpoint]


def _value(endpoint: Endpoint, name: str) -> str | None:
    """Not as it is sealed, which a rotation of the keys changes."""
    try:
        return endpoint.secrets[name].reveal()
    except (KeyError, ImproperlyConfigured):
        return None


def outdated(row: TargetSession, book: Rulebook) -> End | None:
    served = book.targets.get(row.target)
    if served is None or made_for(served.endpoint) != row.made_for:
        return End.CHANGED
    return End.REVOKED if served.state.revoked_at else None


def loss(session: str, book: Rulebook) -> str | None:
    """None while it lasts."""
    if (row := next(iter(TargetSession.objects.raw(_BY_ID, [session])), None)) is None:
        return in_words("")
    why = row.ended or outdated(row, book)
    return in_words(why) if why else None


def sessions_of(operation: Operation) -> set[str]:
    """A plan may have one for each of its targets."""
    every = plans.steps(operation) if operation.is_plan else [operation]
    parts = [part for part in every if part.payload.readable("request")]
    return {Frozen(part).requester.session for part in parts} - {""}


def objection(operation: Operation, book: Rulebook) -> str | None:
    """What was asked for in one session means something else in another."""
    session = Frozen(operation).requester.session
    stateful = book.targets[operation.target].endpoint.settings.stateful
    lost = (session or stateful) and loss(session, book)
    return f"{lost} This was asked for in that session, and runs in no other." if lost else None
