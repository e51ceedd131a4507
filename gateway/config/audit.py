"""Retention, and where checkpoints and events are delivered."""

from datetime import timedelta
from urllib.parse import urlsplit

from pydantic import field_validator

from .fields import Period, SecretRef, Section
from .targets import Network


class Webhook(SecretRef):
    url: str
    network: Network = Network()

    @field_validator("url")
    @classmethod
    def _plain_url(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("must be an http:// or https:// address")
        if parts.username or parts.password:
            raise ValueError("must not hold credentials; requests are signed with `secret`")
        return url


class Checkpoints(Section):
    every: Period = timedelta(minutes=10)
    # Only the host may set it: see hostonly.py.
    file: str | None = None
    webhook: Webhook | None = None

    @field_validator("file")
    @classmethod
    def _absolute(cls, path: str | None) -> str | None:
        if path is not None and not (path.startswith("/") and path.isprintable()):
            raise ValueError("must be an absolute path")
        return path


class Audit(Section):
    retention: Period = timedelta(days=365)
    checkpoints: Checkpoints = Checkpoints()
    siem: Webhook | None = None
