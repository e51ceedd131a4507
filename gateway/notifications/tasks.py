"""Scheduled delivery and clearing up. Each job is apart, so a dead webhook delays no other."""

import logging
from collections.abc import Callable

from celery import shared_task

from gateway.identity.models import Workspace
from gateway.operations.control import retention
from gateway.operations.process import database, dispatch
from gateway.operations.process.periodic import every

from . import audit_delivery, delivery, outbox, reminders
from .push import devices, notes

logger = logging.getLogger(__name__)

DELIVER = "counterseal.deliver"


@shared_task(name=DELIVER)
def deliver(workspace: str, channel: str) -> None:
    with database.kept_connection():
        delivery.drain(workspace, channel)


@every(2, in_scheduler=True)
def wake_channels() -> None:
    """A task for each channel, so that a dead one delays no other."""
    for pair in outbox.due_channels():
        dispatch.send_task(DELIVER, pair, expires=10)


@every(10)
def send_reminders() -> None:
    reminders.send_due()


@every(600)
def forget_old_messages() -> None:
    outbox.forget_old()


@every(300)
def warn_of_ending_sign_ins() -> None:
    notes.warn_of_ending_sign_ins()


@every(3600)
def forget_old_devices() -> None:
    devices.forget_old()


@every(5)
def sign_checkpoints() -> None:
    _in_each_workspace(audit_delivery.sign)
    _in_each_workspace(audit_delivery.send_checkpoint)


@every(5)
def send_audit_events() -> None:
    _in_each_workspace(audit_delivery.send_events)


@every(60)
def erase_old_content() -> None:
    _in_each_workspace(retention.sweep)


def _in_each_workspace(job: Callable[[str], object]) -> None:
    for workspace in Workspace.objects.values_list("name", flat=True):
        try:
            job(workspace)
        except database.UNAVAILABLE:
            raise
        except Exception:
            logger.exception("%s failed in the workspace %s", job.__name__, workspace)
