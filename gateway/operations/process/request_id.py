"""The id that ties one request's log lines and audit events together."""

import secrets
from contextvars import ContextVar

_current: ContextVar[str] = ContextVar("request_id", default="")


def begin(request_id: str = "") -> str:
    _current.set(request_id or f"req_{secrets.token_hex(8)}")
    return _current.get()


def current() -> str:
    """Empty outside a request."""
    return _current.get()
