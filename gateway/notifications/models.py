"""The outbox, and the devices that take push.

Outbox rows hold ids only, so erasing an operation leaves nothing of it here.
"""

import secrets

from django.conf import settings
from django.db import models
from django.utils import timezone

from approvals.sealed import Sealed


def message_id() -> str:
    return f"msg_{secrets.token_hex(12)}"


def device_id() -> str:
    return f"dev_{secrets.token_hex(8)}"


class Message(models.Model):
    """One e-mail or request. Its id and its notices stay the same through every attempt."""

    id = models.CharField(primary_key=True, max_length=32, default=message_id)
    workspace = models.CharField(max_length=64)
    channel = models.CharField(max_length=64)
    recipient = models.CharField(max_length=32, blank=True)  # a user's id, for e-mail and push
    # sending, retrying, sent, failed, or skipped when nothing in it was still true.
    status = models.CharField(max_length=8, default="sending")
    attempts = models.IntegerField(default=1)
    error = models.CharField(max_length=400, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    # The next attempt; while it is being sent, the end of the sender's lease.
    due_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["due_at"]),
            models.Index(fields=["workspace", "channel", "recipient", "created_at"]),
            models.Index(fields=["workspace", "created_at"]),
        ]

    @property
    def channel_label(self) -> str:
        """Without the device, which the name of a push channel holds."""
        return self.channel.partition(":")[0]


class Notice(models.Model):
    """One thing to tell one recipient, written in the transaction in which it happened."""

    workspace = models.CharField(max_length=64)
    channel = models.CharField(max_length=64)
    recipient = models.CharField(max_length=32, blank=True)
    event = models.CharField(
        max_length=16
    )  # a key of routing.TOPICS or push.notes.NOTES, or "test"
    subject = models.CharField(max_length=64, blank=True)  # an operation's id, or a target's name
    status = models.CharField(max_length=16, blank=True)  # the operation's, at that moment
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(null=True, default=timezone.now)  # None once in a message
    message = models.ForeignKey(Message, models.CASCADE, null=True, related_name="notices")

    class Meta:
        indexes = [models.Index(fields=["due_at"])]


class Reminder(models.Model):
    """When the people whom one rule asks for are next reminded."""

    workspace = models.CharField(max_length=64)
    operation = models.ForeignKey("approvals.Operation", models.CASCADE, related_name="+")
    rule = models.CharField(max_length=64)
    due_at = models.DateTimeField(db_index=True)


class Device(models.Model):
    """One browser's push subscription. It serves all of its owner's workspaces."""

    id = models.CharField(primary_key=True, max_length=32, default=device_id)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    # The sign-in that it lasts for. Empty once that is known to have ended.
    session_key = models.CharField(max_length=40, blank=True, db_index=True)
    endpoint_hash = models.CharField(max_length=64, unique=True)
    # {endpoint, keys: {p256dh, auth}}
    subscription_sealed = models.BinaryField(null=True)
    subscription = Sealed()
    label = models.CharField(max_length=64)  # our own words for the browser and its system
    created_at = models.DateTimeField(default=timezone.now)
    renewed_at = models.DateTimeField(default=timezone.now)  # when it got that sign-in


class PushKey(models.Model):
    """The installation's VAPID key, in one row. Every subscription is tied to it."""

    id = models.CharField(primary_key=True, max_length=16)
    public = models.CharField(max_length=88)  # the uncompressed point, in base64url
    private_sealed = models.BinaryField(null=True)  # PEM
    private = Sealed()
