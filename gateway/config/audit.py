"""Retention, and where checkpoints and events are delivered."""

from datetime import timedelta

from pydantic import field_validator

from .fields import Period, SecretRef, Section, Url
from .targets import Network


class Webhook(SecretRef):
    url: Url
    network: Network = Network()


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
