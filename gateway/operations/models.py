from django.db import models


class Heartbeat(models.Model):
    """The last sign of life from one worker or scheduler process."""

    process = models.CharField(primary_key=True, max_length=128)
    role = models.CharField(max_length=16)
    seen_at = models.DateTimeField()
