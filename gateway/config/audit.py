"""Retention, and where checkpoints and events are delivered."""

from .fields import Section


class Audit(Section):
    pass
