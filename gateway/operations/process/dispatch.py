"""Waking a worker. The row is the queue: a message only says that there is something to take."""

import logging
from collections.abc import Sequence
from functools import partial
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.module_loading import import_string
from kombu.exceptions import ChannelError

from approvals.models import Operation

logger = logging.getLogger(__name__)
TASK = "counterseal.work"
MESSAGE_SECONDS = 60
# Room for one round of the periodic tasks, however few threads a worker has.
FEWEST = 16


def after_transition(operation: Operation, **_: Any) -> None:
    if operation.due_at and operation.due_at <= timezone.now() and not operation.lease:
        transaction.on_commit(partial(publish, operation.id))


def after_turn_came(operation_id: str, **_: Any) -> None:
    transaction.on_commit(partial(publish, operation_id))


def publish(operation_id: str) -> bool:
    try:
        send(operation_id)
    except Exception as error:  # Whatever the broker does, what was committed stands.
        logger.warning("The broker did not take %s (%s)", operation_id, type(error).__name__)
        return False
    return True


def send(operation_id: str) -> None:
    send_task(TASK, [operation_id], expires=MESSAGE_SECONDS)


def send_task(name: str, args: Sequence[str] = (), *, expires: float | None = None) -> None:
    """Dropped while a worker's worth of messages waits unread: every sender tries again."""
    app = import_string(settings.CELERY_APP)
    with app.producer_or_acquire() as producer:
        if _unread(producer, app.conf.task_default_queue) < max(settings.WORKER_THREADS, FEWEST):
            app.send_task(name, list(args), retry=False, expires=expires, producer=producer)


def _unread(producer: Any, queue: str) -> int:
    try:
        return int(producer.channel.queue_declare(queue, passive=True).message_count)
    except ChannelError:  # Redis keeps no key for an empty queue.
        return 0
