from django.conf import settings
from django.db import models
from django.utils import timezone

from approvals import ids
from approvals.formats import Format
from approvals.sealed import Sealed

from .decisions import Vote


class StandingApproval(models.Model):
    """A decision made beforehand, for calls like the one that it was proposed on."""

    id = models.CharField(primary_key=True, max_length=32, default=ids.standing)
    workspace = models.CharField(max_length=64)
    # It lends its operator, agent, tool, class, hashes, resources and demands.
    origin = models.ForeignKey(
        "approvals.Operation", models.PROTECT, related_name="standing_proposals"
    )
    proposed_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    status = models.CharField(max_length=8)  # proposed, active, revoked or ended
    max_uses = models.IntegerField()
    max_amount_minor = models.BigIntegerField(null=True)  # in the origin's currency
    until = models.DateTimeField()
    created_at = models.DateTimeField(default=timezone.now)
    terms_sealed = models.BinaryField(null=True)

    # {resources: [...], bounds: {argument: {equals} | {one_of} | {min, max} | {any: true}}}
    terms = Sealed(Format("standing approval"))

    class Meta:
        indexes = [models.Index(fields=["workspace", "status"])]


class StandingVote(Vote):
    standing = models.ForeignKey(StandingApproval, models.CASCADE, related_name="votes")
