"""One message: take the operation, and do what its status calls for."""

import logging
import threading
from collections import defaultdict
from functools import partial

from django.conf import settings
from django.utils import timezone

from approvals import transitions
from approvals.models import Operation, Touch
from approvals.states import Status
from gateway.operations.process import dispatch, request_id

from . import leases, previewing, sending, verifying

logger = logging.getLogger(__name__)
WOKEN_AT_ONCE = 2

# A slow target may take only its share of this process's threads.
_shares: defaultdict[tuple[str, str], threading.Semaphore] = defaultdict(
    partial(threading.Semaphore, max(1, settings.WORKER_THREADS // 4))
)


def work(operation_id: str) -> None:
    found = Operation.objects.filter(pk=operation_id).values_list("workspace", "target").first()
    if found is None or not (share := _shares[found]).acquire(blocking=False):
        return
    workspace, target = found
    try:
        if (operation := leases.take(workspace, operation_id)) is None:
            return
        request_id.begin(operation.request_id)
        with leases.renewed(operation):
            _advance(operation)
    except transitions.Overtaken:
        logger.info("%s was changed by someone else meanwhile", operation_id)
    finally:
        share.release()
    _wake_the_next(workspace, target, operation_id)


def _advance(operation: Operation) -> None:
    if operation.status == Status.PENDING:
        previewing.retry(operation)
    elif operation.status == Status.UNKNOWN:
        verifying.settle(operation)
    elif operation.status == Status.QUEUED:
        sending.run(operation)
    if operation.status == Status.VERIFYING:
        verifying.verify(operation)


def _wake_the_next(workspace: str, target: str, finished: str) -> None:
    """Those that waited for this resource or this thread need not wait for the sweep."""
    due = Operation.objects.filter(
        workspace=workspace,
        status=Status.QUEUED,
        target=target,
        lease="",
        due_at__lte=timezone.now(),
    ).order_by("created_at")
    resources = Touch.objects.filter(operation=finished).values("resource")
    behind = due.filter(touches__resource__in=resources).values_list("pk", flat=True)[:1]
    for operation_id in {*behind, *due.values_list("pk", flat=True)[:WOKEN_AT_ONCE]}:
        dispatch.publish(operation_id)
