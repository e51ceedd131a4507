"""Serve a destination at least once: its position moves only after it has been served."""

import logging
from collections.abc import Callable
from datetime import timedelta
from hashlib import sha256
from time import monotonic

from django.db.models import Q
from django.utils import timezone

from audit.errors import Invalid
from audit.models import Feed

logger = logging.getLogger(__name__)

LEASE = timedelta(minutes=2)
TURN_SECONDS = 20
LONGEST_PAUSE_SECONDS = 300


class Undelivered(Exception):
    """The message is shown to auditors, and logged."""


def serve(
    workspace: str,
    name: str,
    destination: str,
    goal: int,
    step: Callable[[int], int],
    pause: timedelta = timedelta(),
) -> None:
    """Call `step` with the position, which starts at -1, until it returns `goal` or more."""
    feed = _feed(workspace, name, sha256(destination.encode()).hexdigest())
    now = timezone.now()
    row = Feed.objects.filter(pk=feed.pk, destination=feed.destination)
    free = row.filter(Q(not_before=None) | Q(not_before__lte=now), position=feed.position)
    # The lease keeps overlapping runs in order. If this one dies, another repeats its last step.
    if feed.position >= goal or not free.update(not_before=now + LEASE):
        return
    mine, deadline = row.filter(not_before=now + LEASE), monotonic() + TURN_SECONDS
    try:
        while feed.position < goal and monotonic() < deadline:
            feed.position, feed.failures = step(feed.position), 0
            mine.update(position=feed.position, delivered_at=timezone.now(), failures=0, problem="")
    except (Undelivered, Invalid) as error:
        logger.warning("The audit's %s of the workspace %s failed: %s", name, workspace, error)
        pause = timedelta(seconds=min(5 << min(feed.failures, 10), LONGEST_PAUSE_SECONDS))
        mine.update(failures=feed.failures + 1, problem=str(error))
    mine.update(not_before=timezone.now() + pause)


def _feed(workspace: str, name: str, destination: str) -> Feed:
    feed, _ = Feed.objects.get_or_create(
        workspace=workspace, name=name, defaults={"destination": destination}
    )
    if feed.destination != destination:
        feed = Feed(pk=feed.pk, workspace=workspace, name=name, destination=destination)
        feed.save()
    return feed
