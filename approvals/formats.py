"""Versions of the JSON objects that are stored, so that their shape can change."""

from collections.abc import Callable

from django.core.exceptions import ImproperlyConfigured

from .types import Json

KEY = "v"


class Format:
    """Each upgrade turns one version into the next, the first of them version 1 into 2."""

    def __init__(self, name: str, *upgrades: Callable[[Json], Json]) -> None:
        self.name, self._upgrades = name, upgrades
        self.version = len(upgrades) + 1

    def dump(self, value: Json) -> Json:
        return {**value, KEY: self.version}

    def load(self, stored: Json) -> Json:
        """In today's shape, without its version. The first release stored none."""
        value = dict(stored)
        if (version := value.pop(KEY, 1)) > self.version:
            raise ImproperlyConfigured(
                f"A stored {self.name} has version {version}, and this Counterseal reads up to "
                f"{self.version}. Upgrade Counterseal."
            )
        for upgrade in self._upgrades[version - 1 :]:
            value = upgrade(value)
        return value
