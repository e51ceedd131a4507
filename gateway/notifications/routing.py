"""Which channels hear of an event."""

from collections.abc import Callable, Mapping
from functools import cache

from approvals.models import Operation
from approvals.states import Status
from gateway.catalog import rulebook
from gateway.config.notifications import Channel, Topic

from .models import Notice
from .push import channels as push_channels
from .push import devices

# Called only for an e-mail channel or a device, since it costs queries under the write lock.
People = Callable[[], set[str]]

TOPICS: dict[str, Topic] = {
    "request": "request",
    "changed": "request",
    "escalated": "request",
    "reminder": "reminder",
    "outcome": "outcome",
    "mismatch": "mismatch",
    "unknown": "unknown",
    "suspended": "suspended",
}


def about(operation: Operation, event: str, people: People) -> None:
    document = rulebook.current(operation.workspace).document
    matched = {verdict["rule"] for verdict in operation.verdicts if verdict["matched"]}
    named = {name for rule in document.rules if rule.name in matched for name in rule.notify}
    # Nobody waited for a call that was settled on the spot, so only a rule makes it news.
    waited = operation.demands and not operation.standing_id and operation.status != Status.DENIED
    general = event != "outcome" or bool(waited)
    channels = {
        name: channel
        for name, channel in document.notifications.items()
        if name in named or (general and channel.takes_all)
    }
    people = cache(people)
    _write(operation.workspace, channels, event, people, operation.id, str(operation.status))
    if TOPICS[event] in ("request", "reminder"):
        _write_for_devices(operation, event, people)


def about_target(workspace: str, target: str, people: People) -> None:
    channels = rulebook.current(workspace).document.notifications
    _write(workspace, channels, "suspended", people, target)


def _write_for_devices(operation: Operation, event: str, people: People) -> None:
    """Push needs no channel in the configuration: each person turns it on for themselves."""
    here = devices.unpaused().filter(user__memberships__workspace=operation.workspace)
    Notice.objects.bulk_create(
        Notice(
            workspace=operation.workspace,
            channel=push_channels.name(device_id),
            recipient=user_id,
            event=event,
            subject=operation.id,
            status=str(operation.status),
        )
        for device_id, user_id in here.values_list("pk", "user")
        if user_id in people()
    )


def _write(
    workspace: str,
    channels: Mapping[str, Channel],
    event: str,
    people: People,
    subject: str,
    status: str = "",
) -> None:
    people = cache(people)
    Notice.objects.bulk_create(
        Notice(
            workspace=workspace,
            channel=name,
            recipient=recipient,
            event=event,
            subject=subject,
            status=status,
        )
        for name, channel in channels.items()
        if TOPICS[event] in channel.events
        for recipient in (sorted(people()) if channel.kind == "email" else [""])
    )
