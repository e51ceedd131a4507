"""Sending. It changes the outbox and nothing else: no failure here touches an operation."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from django.conf import settings

from audit import events
from gateway.catalog import rulebook
from gateway.config.notifications import Channel
from gateway.identity.callers import Caller
from gateway.operations.control import administration
from gateway.operations.process import database

from . import content, mail, outbox, slack, webhook
from .errors import Undelivered
from .models import Message, Notice
from .push import channels as push_channels
from .push import sending as push

logger = logging.getLogger(__name__)
_SENDERS = {"email": mail.send, "slack": slack.send, "webhook": webhook.send}
# Then the worker's thread is given back, and the scheduler asks again.
TURN_SECONDS = 5
# There can be more devices than threads, and operations must run while a push service hangs.
_PUSH_THREADS = threading.BoundedSemaphore(settings.WORKER_THREADS // 2)


def drain(workspace: str, name: str) -> None:
    deadline = time.monotonic() + TURN_SECONDS
    send_next = _next_push if push_channels.is_push(name) else _next_message
    while time.monotonic() < deadline:
        if not send_next(workspace, name):
            return


def test(admin: Caller, name: str, channel: Channel) -> Message:
    """Sent at once, and once. An e-mail goes to the admin who asked."""
    recipient = admin.user_id if channel.kind == "email" else ""
    here = {"workspace": admin.workspace, "channel": name, "recipient": recipient}
    with administration.as_a("admin", admin, "channel.tested"):
        message = Message.objects.create(**here)
        Notice.objects.create(event="test", message=message, due_at=None, **here)
        events.record(admin.workspace, "channel.tested", actor=admin.user_id, name=name)
    _attempt(message, partial(_send, channel), retry=False)
    if message.status == "sent":
        outbox.hurry(admin.workspace, name)
    return message


def _next_message(workspace: str, name: str) -> bool:
    """False if none can be sent now."""
    channel = rulebook.current(workspace).document.notifications.get(name)
    # What a removed channel leaves behind is gathered up, to be dropped.
    message = outbox.claim(
        workspace, name, channel.quiet_period if channel else timedelta.resolution
    )
    if message is None:
        return False
    if channel is None or (channel.kind == "email") != bool(message.recipient):
        outbox.finish(message, "skipped", "The channel was removed, or changed its kind.")
    else:
        _attempt(message, partial(_send, channel), retry=True)
    return True


def _next_push(workspace: str, name: str) -> bool:
    if not _PUSH_THREADS.acquire(blocking=False):
        return False
    try:
        if message := outbox.claim(workspace, name, push_channels.QUIET_PERIOD):
            _attempt(message, push.send, retry=True)
    finally:
        _PUSH_THREADS.release()
    return message is not None


def _send(channel: Channel, message: Message) -> bool:
    said = content.of(message, for_people=channel.kind != "webhook")
    if said.items:
        _SENDERS[channel.kind](channel, said)
    return bool(said.items)


def _attempt(message: Message, send: Callable[[Message], bool], *, retry: bool) -> None:
    """`send` gives False where there was nothing left to say."""
    try:
        sent = send(message)
    except Undelivered as error:
        logger.warning("%s was not delivered to the channel %s", message.id, message.channel)
        outbox.fail(message, error, retry=retry)
    except database.UNAVAILABLE:
        raise
    except Exception as error:  # One damaged message must not hold its channel's lease.
        logger.exception("%s could not be sent", message.id)
        reason = f"It could not be sent ({type(error).__name__}); see the log."
        outbox.fail(message, Undelivered(reason), retry=retry)
    else:
        outbox.finish(message, "sent" if sent else "skipped")
