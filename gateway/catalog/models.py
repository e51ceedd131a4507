from django.db import models


class PolicyVersion(models.Model):
    """One applied configuration. The highest number is in force."""

    workspace = models.CharField(max_length=64)
    number = models.IntegerField()
    source = models.TextField()  # as written, with its comments
    document = models.TextField()  # as understood, in JSON
    applied_by = models.CharField(max_length=32)  # a user's id, or "host"
    applied_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "number"], name="one_version")]


class TargetState(models.Model):
    """What was approved about a target, and what it says now."""

    workspace = models.CharField(max_length=64)
    name = models.CharField(max_length=64)
    # Listings are JSON text: a database's JSON type would change numbers and key order.
    pinned = models.TextField(blank=True)
    pinned_hash = models.CharField(max_length=64, blank=True)
    # The pinned operations that the review left out. None for a pin of an earlier release.
    unreviewed = models.JSONField(null=True)
    seen = models.TextField(blank=True)
    seen_hash = models.CharField(max_length=64, blank=True)
    # The last listing that differed from the pin: a target may change back before anyone looks.
    deviation = models.TextField(blank=True)
    checked_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)  # why the last check could not read it
    suspended_at = models.DateTimeField(null=True)
    suspended_tool = models.TextField(blank=True)  # the one that a probe caught
    revoked_at = models.DateTimeField(null=True)
    # What an API made of its credential when last asked: `gateway.operations.upstream.contact`.
    contact = models.JSONField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="one_target")]

    @property
    def has_newer_definitions(self) -> bool:
        """The target is as it was pinned, and this release reads more of it, or reads it better."""
        return not self.suspended_at and self.pinned_hash not in ("", self.seen_hash)

    @property
    def changed_back(self) -> bool:
        return bool(self.deviation) and self.seen_hash == self.pinned_hash
