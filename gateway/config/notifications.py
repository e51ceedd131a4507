"""Where notifications go."""

from .fields import Section


class Channel(Section):
    pass
