"""The outbox. Rows hold ids only, so erasing an operation leaves nothing of it here."""

import secrets

from django.db import models
from django.utils import timezone


def message_id() -> str:
    return f"msg_{secrets.token_hex(12)}"


class Message(models.Model):
    """One e-mail or request. Its id and its notices stay the same through every attempt."""

    id = models.CharField(primary_key=True, max_length=32, default=message_id)
    workspace = models.CharField(max_length=64)
    channel = models.CharField(max_length=64)
    recipient = models.CharField(max_length=32, blank=True)  # a user's id, for e-mail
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


class Notice(models.Model):
    """One thing to tell one recipient, written in the transaction in which it happened."""

    workspace = models.CharField(max_length=64)
    channel = models.CharField(max_length=64)
    recipient = models.CharField(max_length=32, blank=True)
    event = models.CharField(max_length=16)  # a key of routing.TOPICS, or "test"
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
