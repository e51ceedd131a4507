from django.conf import settings
from django.db import models
from django.utils import timezone


class SigningKey(models.Model):
    """A passkey's public half, as one workspace knows it. It outlives the passkey, for receipts."""

    workspace = models.CharField(max_length=64)
    person = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    authenticator = models.BigIntegerField()  # the id of django-allauth's row
    credential_id = models.TextField()  # base64url
    public_key = models.TextField()  # COSE, in base64url
    enrolled_at = models.DateTimeField()
    event = models.BigIntegerField()  # the number of its enrolment in the audit
    # A keyed digest of the above, so that a row written into the database is no key.
    seal = models.CharField(max_length=64)
    # It was added to the account before this workspace recorded it.
    found = models.BooleanField(default=False)
    # Its owner's choice to sign every approval. It is kept here, and so ends with their last key.
    always_since = models.DateTimeField(null=True)
    removed_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["workspace", "authenticator"],
                condition=models.Q(removed_at=None),
                name="one_enrolment_a_passkey",
            )
        ]


class Signature(models.Model):
    """One use of a signed statement. A statement with several subjects is used once for each."""

    workspace = models.CharField(max_length=64)
    key = models.ForeignKey(SigningKey, models.PROTECT, related_name="+")
    statement = models.TextField()  # canonical JSON
    assertion = models.JSONField()  # see audit.assertions.PARTS
    nonce = models.CharField(max_length=64)
    subject = models.CharField(max_length=64)  # its hash
    event = models.BigIntegerField(null=True)  # the number of its vote in the audit
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["nonce", "subject"], name="a_nonce_is_used_once")
        ]
