"""Waking a worker. The message is only a hint: the row is the queue, and the sweep repeats it."""

import logging
from functools import partial
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.module_loading import import_string

from approvals.models import Operation

logger = logging.getLogger(__name__)
TASK = "counterseal.work"
# An older message has been repeated by the sweep, so it need not pile up.
MESSAGE_SECONDS = 60


def after_transition(operation: Operation, **_: Any) -> None:
    if operation.due_at and operation.due_at <= timezone.now() and not operation.lease:
        transaction.on_commit(partial(publish, operation.id))


def publish(operation_id: str) -> bool:
    try:
        send(operation_id)
    except Exception as error:  # Whatever the broker does, what was committed stands.
        logger.warning("The broker did not take %s (%s)", operation_id, type(error).__name__)
        return False
    return True


def send(operation_id: str) -> None:
    app = import_string(settings.CELERY_APP)
    app.send_task(TASK, [operation_id], retry=False, expires=MESSAGE_SECONDS)
