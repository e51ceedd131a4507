"""Fill an installation with history. `python -m benchmarks.gateway.seed EVENTS OPERATIONS`."""

import copy
import os
import sys
from datetime import timedelta

import django
from django.db import connection

os.environ["DJANGO_SETTINGS_MODULE"] = "gateway.site.settings"
django.setup()

from approvals import ids  # noqa: E402
from approvals.models import Operation, Payload, Touch  # noqa: E402
from audit import chain, events  # noqa: E402

BATCH = 2000


def copies(model: Operation, first: int) -> list[Operation]:
    """Finished operations like a real one, a minute apart, on the same few resources."""
    made = []
    for number in range(first, first + BATCH):
        operation = copy.copy(model)
        operation.id, operation.status = ids.operation(), "unverified"
        operation.fingerprint = f"{number:064x}"
        operation.created_at = operation.finished_at = model.created_at - timedelta(
            minutes=number + 1
        )
        operation.payload = Payload(operation=operation, workspace=model.workspace)
        operation.payload.card, operation.payload.request = (
            model.payload.card,
            model.payload.request,
        )
        made.append(operation)
    return made


def main(event_count: int, operation_count: int) -> None:
    model = Operation.objects.select_related("payload").earliest("created_at")
    resources = list(Touch.objects.values_list("resource", flat=True).distinct())
    for first in range(0, operation_count, BATCH):
        with chain.writing("default"):
            made = Operation.objects.bulk_create(copies(model, first))
            Payload.objects.bulk_create(operation.payload for operation in made)
            Touch.objects.bulk_create(
                Touch(
                    workspace="default", operation=operation, resource=resources[n % len(resources)]
                )
                for n, operation in enumerate(made)
            )
    call = events.draft(
        "default",
        "call",
        decision="allow",
        operator=model.operator_id,
        agent=model.agent,
        target="up",
        tool="echo",
        class_="read",
        resources=["item-1"],
        outcome="ok",
    )
    for _ in range(0, event_count, BATCH):
        chain.append("default", [call] * BATCH)
    if connection.vendor == "postgresql":
        # Otherwise the server does this by itself, on the same cores, while we measure.
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")
            cursor.execute("CHECKPOINT")


main(*map(int, sys.argv[1:]))
