from django.conf import settings
from django.db import models
from django.utils import timezone

from approvals import ids
from approvals.sealed import Sealed

from .operations import Operation
from .signatures import Signature


class Vote(models.Model):
    workspace = models.CharField(max_length=64)
    approver = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    # The person on leave whose seat a delegate used.
    on_behalf_of = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )
    second_factor = models.BooleanField(default=False)
    signature = models.ForeignKey(Signature, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    # Set on revocation, so that restoring a person does not bring old votes back.
    voided_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True


class Decision(Vote):
    """It counts only while its digest is the operation's."""

    id = models.CharField(primary_key=True, max_length=32, default=ids.decision)
    operation = models.ForeignKey(Operation, models.CASCADE, related_name="decisions")
    digest = models.CharField(max_length=64)
    decision = models.CharField(max_length=8)  # approve or reject
    authentication = models.JSONField(default=list)
    comment_sealed = models.BinaryField(null=True)

    comment = Sealed()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["operation", "approver", "digest", "decision"],
                condition=models.Q(voided_at=None),
                name="one_vote_a_person",
            )
        ]


class Handle(models.Model):
    """What an approval produces. Only the hash of its text is stored."""

    operation = models.OneToOneField(Operation, models.CASCADE, primary_key=True)
    workspace = models.CharField(max_length=64)
    hash = models.CharField(max_length=64, unique=True)
    operator = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    agent = models.CharField(max_length=64)
    digest = models.CharField(max_length=64)
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True)


class Delegation(models.Model):
    workspace = models.CharField(max_length=64)
    delegator = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    delegate = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    starts_at = models.DateTimeField()
    ends_at = models.DateTimeField()
