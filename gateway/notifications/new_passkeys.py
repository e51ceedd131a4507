"""A person hears of each passkey that is added to their account, whatever the channels take."""

from typing import Any

from approvals.models import SigningKey
from gateway.catalog import rulebook

from .models import Notice
from .push import channels as push_channels
from .push import devices

EVENT = "passkey"


def added(key: SigningKey, **_: Any) -> None:
    configured = rulebook.current(key.workspace).document.notifications
    by_mail = [name for name, channel in configured.items() if channel.kind == "email"]
    theirs = devices.unpaused().filter(user=key.person_id).values_list("pk", flat=True)
    Notice.objects.bulk_create(
        Notice(
            workspace=key.workspace,
            channel=channel,
            recipient=key.person_id,
            event=EVENT,
            subject=str(key.pk),
        )
        for channel in [*by_mail[:1], *map(push_channels.name, theirs)]
    )
