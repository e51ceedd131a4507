from typing import Any

from django.apps import AppConfig
from django.core import checks
from django.db import connections
from django.db.models.signals import post_migrate

from audit import triggers
from audit.checks import append_only


def _guard(using: str, **kwargs: Any) -> None:
    triggers.install(connections[using])


class AuditConfig(AppConfig):
    name = "audit"

    def ready(self) -> None:
        post_migrate.connect(_guard, sender=self)
        checks.register(append_only, checks.Tags.database)
