from celery import shared_task
from django.conf import settings
from django.utils.module_loading import import_string

from gateway.operations import database
from gateway.operations.periodic import every

from . import delivery, outbox, reminders

DELIVER = "counterseal.deliver"


@shared_task(name=DELIVER)
def deliver(workspace: str, channel: str) -> None:
    with database.kept_connection():
        delivery.drain(workspace, channel)


@every(2, in_scheduler=True)
def wake_channels() -> None:
    """A task for each channel, so that a dead one delays no other."""
    for pair in outbox.due_channels():
        import_string(settings.CELERY_APP).send_task(DELIVER, pair, retry=False, expires=10)


@every(10)
def send_reminders() -> None:
    reminders.send_due()


@every(600)
def forget_old_messages() -> None:
    outbox.forget_old()
