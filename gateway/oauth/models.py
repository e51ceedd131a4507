import secrets
import uuid
from typing import Any

from allauth.socialaccount.models import SocialAccount
from django.contrib.sessions.base_session import AbstractBaseSession
from django.db import models

from gateway.identity.models import Token, User, Workspace


def invitation_id() -> str:
    return f"inv_{secrets.token_hex(8)}"


class Connection(models.Model):
    """One consent. It leads from the toolkit's short-lived tokens to the authority behind them."""

    token = models.OneToOneField(Token, models.CASCADE, primary_key=True)
    workspace = models.ForeignKey(Workspace, models.PROTECT)
    application = models.ForeignKey("oauth2_provider.Application", models.PROTECT)
    code = models.CharField(max_length=64, unique=True)  # hashed
    exchanged = models.BooleanField(default=False)  # the code, for tokens
    family = models.UUIDField(default=uuid.uuid4, unique=True)  # of its refresh tokens
    access_tokens: "models.ManyToManyField[Any, Any]" = models.ManyToManyField(
        "oauth2_provider.AccessToken"
    )
    # What its client asked for, or held before a change. Many clients repeat that in each refresh,
    # and do not mean to give up what the operator has added or to ask again for what was withheld.
    known_scopes = models.JSONField(default=list)
    reused_at = models.DateTimeField(null=True)  # when a refresh token came twice


class DirectoryId(models.Model):
    """Entra ID's `tid` and `oid`. Unlike `sub`, they are the same in every application."""

    account = models.OneToOneField(SocialAccount, models.CASCADE, primary_key=True)
    tenant = models.CharField(max_length=191)
    oid = models.CharField(max_length=191, db_index=True)


class Invitation(models.Model):
    id = models.CharField(primary_key=True, max_length=32, default=invitation_id)
    workspace = models.ForeignKey(Workspace, models.PROTECT)
    hash = models.CharField(max_length=64, unique=True)
    roles = models.JSONField(default=list)
    groups = models.JSONField(default=list)
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField()


class FailedSignIns(models.Model):
    """Failures that the audit has yet to hear of. `subject` is empty for unknown names."""

    workspace = models.ForeignKey(Workspace, models.PROTECT)
    subject = models.CharField(max_length=32)
    count = models.IntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "subject"], name="one_tally")]


class BrowserSession(AbstractBaseSession):
    """Django's session, with its owner in a column so that revocation can find it."""

    user_id = models.CharField(max_length=32, db_index=True, default="")


class CacheEntry(models.Model):
    """The table of Django's database cache, declared so that a migration creates it."""

    cache_key = models.CharField(primary_key=True, max_length=255)
    value = models.TextField()
    expires = models.DateTimeField(db_index=True)
