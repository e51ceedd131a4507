"""Encrypting what is stored again, with the current key."""

from itertools import islice

from django.apps import apps
from django.db import models, transaction

from approvals.sealed import Sealed
from audit import chain, events
from gateway.identity.models import Workspace
from gateway.operations.control.administration import HOST
from gateway.vault.models import Secret

# Rows under one hold of the write lock, so that calls go on meanwhile.
BATCH = 100


def reseal_all() -> int:
    total = 0
    for workspace in Workspace.objects.values_list("name", flat=True):
        with chain.writing(workspace):
            for secret in Secret.objects.filter(workspace=workspace):
                secret.seal(secret.reveal())
                secret.save(update_fields=["sealed"])
                total += 1
            events.record(workspace, "keys.rotated", actor=HOST)
        total += sum(_reseal(model, workspace) for model in _sealing(in_workspace=True))
    return total + sum(map(_reseal_without_workspace, _sealing(in_workspace=False)))


def _sealing(*, in_workspace: bool) -> list[type[models.Model]]:
    sealing = [model for model in apps.get_models() if _sealed_parts(model)]
    return [model for model in sealing if hasattr(model, "workspace") == in_workspace]


def _sealed_parts(model: type[models.Model]) -> list[Sealed]:
    return [part for part in vars(model).values() if isinstance(part, Sealed)]


def _reseal(model: type[models.Model], workspace: str) -> int:
    rows, total = model._default_manager.filter(workspace=workspace), 0
    keys = iter(list(rows.values_list("pk", flat=True)))
    while batch := list(islice(keys, BATCH)):
        with chain.writing(workspace):
            total += sum(map(_reseal_row, rows.filter(pk__in=batch)))
    return total


def _reseal_without_workspace(model: type[models.Model]) -> int:
    with transaction.atomic():
        return sum(map(_reseal_row, model._default_manager.select_for_update()))


def _reseal_row(row: models.Model) -> int:
    parts, total = _sealed_parts(type(row)), 0
    for part in parts:
        setattr(row, part.name, value := getattr(row, part.name))
        total += value is not None
    row.save(update_fields=[part.column for part in parts])
    return total
