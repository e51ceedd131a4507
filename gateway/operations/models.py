from django.db import models
from django.utils import timezone


class Heartbeat(models.Model):
    """The last sign of life from one worker or scheduler process."""

    process = models.CharField(primary_key=True, max_length=128)
    role = models.CharField(max_length=16)
    seen_at = models.DateTimeField()


class TargetSession(models.Model):
    """The session of one operator and agent with a stateful target.

    An id stands for one child or one HTTP session, and never for its successor. Once it has ended,
    the row stays until the agent has been told.
    """

    id = models.CharField(primary_key=True, max_length=32)
    workspace = models.CharField(max_length=64)
    target = models.CharField(max_length=64)
    operator = models.CharField(max_length=64)
    agent = models.CharField(max_length=64)
    account = models.CharField(max_length=64, blank=True)  # as in a Requester
    made_for = models.CharField(max_length=64)  # a keyed digest of the target's settings
    made_at = models.DateTimeField(default=timezone.now)
    # How to reach the process that holds it, encrypted. Null until the target is first called.
    holder = models.BinaryField(null=True)
    lease_until = models.DateTimeField(null=True)
    ended = models.CharField(max_length=16, blank=True)  # why

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["workspace", "target", "operator", "agent"], name="one_session_a_requester"
            )
        ]
