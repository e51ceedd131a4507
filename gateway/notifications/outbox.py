"""Claiming what is due, and recording how it went. A channel has one sender at a time."""

from datetime import datetime, timedelta

from django.db.models import Q
from django.utils import timezone

from audit import chain

from .errors import Undelivered
from .models import Message, Notice

LEASE = timedelta(minutes=2)
RETRY_SECONDS = (5, 30, 120, 300, 600)  # The last one repeats.
GIVE_UP_AFTER = timedelta(hours=24)
KEPT_FOR = timedelta(days=30)
NOTICES_A_MESSAGE = 500


def due_channels() -> set[tuple[str, str]]:
    """(workspace, channel) pairs with work to do and nobody at it."""
    now, pair = timezone.now(), ("workspace", "channel")
    due = {
        *Notice.objects.filter(due_at__lte=now).values_list(*pair).distinct(),
        *Message.objects.filter(due_at__lte=now).values_list(*pair).distinct(),
    }
    return due and due - {*Message.objects.filter(_being_sent(now)).values_list(*pair)}


def claim(workspace: str, channel: str, quiet_period: timedelta) -> Message | None:
    with chain.writing(workspace):
        now = timezone.now()
        messages = Message.objects.filter(workspace=workspace, channel=channel)
        if messages.filter(_being_sent(now)).exists():
            return None
        # This includes one whose sender died: delivery is at least once.
        if message := messages.filter(due_at__lte=now).order_by("due_at").first():
            message.status, message.due_at = "sending", now + LEASE
            message.attempts += 1
            message.save()
            return message
        return _gather(workspace, channel, quiet_period, now)


def finish(message: Message, status: str, error: str = "", due_at: datetime | None = None) -> None:
    message.status, message.error, message.due_at = status, error[:400], due_at
    with chain.writing(message.workspace):
        # Unless the lease ran out and another sender has it.
        Message.objects.filter(pk=message.pk, attempts=message.attempts).update(
            status=status, error=message.error, due_at=due_at
        )


def fail(message: Message, error: Undelivered, *, retry: bool) -> None:
    now = timezone.now()
    if error.final or not retry or now - message.created_at > GIVE_UP_AFTER:
        return finish(message, "failed", str(error))
    wait = RETRY_SECONDS[min(message.attempts, len(RETRY_SECONDS)) - 1]
    wait = max(wait, min(error.retry_after, 3600))
    finish(message, "retrying", str(error), now + timedelta(seconds=wait))


def hurry(workspace: str, channel: str) -> None:
    """The channel works again, so nothing need sit out its back-off."""
    now, here = timezone.now(), {"workspace": workspace, "channel": channel}
    with chain.writing(workspace):
        Message.objects.filter(status="retrying", due_at__gt=now, **here).update(due_at=now)
        Notice.objects.filter(due_at__gt=now, **here).update(due_at=now)


def forget_old() -> None:
    old = Message.objects.filter(created_at__lt=timezone.now() - KEPT_FOR, due_at=None)
    Message.objects.filter(pk__in=list(old.values_list("pk", flat=True)[:5000])).delete()


def _being_sent(now: datetime) -> Q:
    return Q(status="sending", due_at__gt=now)


def _gather(workspace: str, channel: str, quiet_period: timedelta, now: datetime) -> Message | None:
    """The first notice goes at once. What follows within the quiet period goes together."""
    here = {"workspace": workspace, "channel": channel}
    loose = Notice.objects.filter(due_at__isnull=False, **here).order_by("pk")
    while first := loose.filter(due_at__lte=now).first():
        theirs = loose.filter(recipient=first.recipient)
        if quiet_period and (free_at := _free_at(first, quiet_period)) and free_at > now:
            theirs.update(due_at=free_at)
            continue
        message = Message.objects.create(recipient=first.recipient, due_at=now + LEASE, **here)
        taken = list(
            theirs.values_list("pk", flat=True)[: NOTICES_A_MESSAGE if quiet_period else 1]
        )
        Notice.objects.filter(pk__in=taken).update(message=message, due_at=None)
        return message
    return None


def _free_at(notice: Notice, quiet_period: timedelta) -> datetime | None:
    earlier = Message.objects.filter(
        workspace=notice.workspace, channel=notice.channel, recipient=notice.recipient
    )
    last = earlier.exclude(status="skipped").exclude(notices__event="test").order_by("created_at")
    if (message := last.last()) is None:
        return None
    # During an outage, notices collect into one message rather than one for each period.
    return max(filter(None, (message.created_at + quiet_period, message.due_at)))
