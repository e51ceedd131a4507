"""Telling one person something that is about no operation."""

from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext_noop as _

from gateway.identity.models import Membership
from gateway.notifications.models import Notice

from . import channels, devices


@dataclass(frozen=True)
class Note:
    title: str
    body: str
    path: str


# The outbox holds only the key, which has at most 16 characters.
NOTES = {
    "passkey_added": Note(
        _("A passkey was added to your account"),
        _("If that was not you, remove it and tell an admin."),
        "/accounts/2fa/",
    ),
    "reconnect": Note(
        _("An account must be connected again"),
        _("Until then, approved requests that need it wait, and may expire."),
        "/connections/",
    ),
    "sign_in_ending": Note(
        _("Push will pause soon"),
        _("Your sign-in on this device is about to end. Open this to keep it."),
        "/accounts/reauthenticate/?next=/devices/",
    ),
    "push_test": Note(_("Push works"), _("This device hears from Counterseal."), "/devices/"),
}
WARNING_AHEAD = timedelta(minutes=30)


def tell(user_id: str, note: str, *, device_id: str = "") -> None:
    """On each of their devices, or on one. It only writes outbox rows."""
    assert note in NOTES
    theirs = devices.unpaused().filter(user=user_id)
    if device_id:
        theirs = theirs.filter(pk=device_id)
    # Every outbox row has a workspace, and a person is told once however many they are in.
    memberships = Membership.objects.filter(user=user_id, revoked_at=None).order_by("workspace")
    if home := memberships.first():
        Notice.objects.bulk_create(
            Notice(
                workspace=home.workspace_id,
                channel=channels.name(pk, note),
                recipient=user_id,
                event=note,
            )
            for pk in theirs.values_list("pk", flat=True)
        )


def warn_of_ending_sign_ins() -> None:
    """Otherwise a phone would fall silent, and its owner would think that nothing waits."""
    now, note = timezone.now(), "sign_in_ending"
    lately = Notice.objects.filter(event=note, created_at__gt=now - WARNING_AHEAD)
    for device in list(devices.unpaused().select_related("user")):
        if (until := devices.signed_in_until(device)) is None:
            devices.pause(device)
        elif until - now < WARNING_AHEAD:
            warned = lately.filter(channel=channels.name(device.id, note)).exists()
            if not warned:
                tell(device.user_id, note, device_id=device.id)
