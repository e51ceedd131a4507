import secrets

from django.contrib.auth.models import AbstractUser
from django.db import models

ROLES = ("operator", "approver", "admin", "auditor")


def user_id() -> str:
    return f"usr_{secrets.token_hex(8)}"


def token_id() -> str:
    return f"tok_{secrets.token_hex(8)}"


def revision() -> int:
    # Random, not counted: a rollback or a restored backup must never bring a number back.
    return secrets.randbits(62)


class Workspace(models.Model):
    name = models.CharField(primary_key=True, max_length=64)
    # New with each change to configuration, pins, secrets or pauses. Every call reads it, so
    # whatever a process keeps by revision is never out of date.
    revision = models.BigIntegerField(default=revision)
    writes_paused = models.BooleanField(default=False)

    @classmethod
    def changed(cls, name: str) -> None:
        cls.objects.filter(name=name).update(revision=revision())


class User(AbstractUser):
    # The stable id by which the audit knows a person.
    id = models.CharField(primary_key=True, max_length=32, default=user_id, editable=False)


class Membership(models.Model):
    workspace = models.ForeignKey(Workspace, models.PROTECT)
    user = models.ForeignKey(User, models.PROTECT, related_name="memberships")
    roles = models.JSONField(default=list)
    groups = models.JSONField(default=list)
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "user"], name="one_membership")]


class Agent(models.Model):
    workspace = models.ForeignKey(Workspace, models.PROTECT)
    name = models.CharField(max_length=64)
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="one_agent")]


class Token(models.Model):
    """One operator's authority, lent to one agent.

    A static token is this row and its hash. Short-lived OAuth and company tokens each lead to
    such a row, so that all are limited and revoked alike.
    """

    id = models.CharField(primary_key=True, max_length=32, default=token_id)
    workspace = models.ForeignKey(Workspace, models.PROTECT)
    membership = models.ForeignKey(Membership, models.PROTECT, related_name="tokens")
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="tokens")
    name = models.CharField(max_length=128)
    kind = models.CharField(max_length=8, default="static")  # static, oauth or jwt
    hash = models.CharField(max_length=64, unique=True, null=True)  # noqa: DJ001 - static only
    classes = models.JSONField(default=list)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)
    last_used_at = models.DateTimeField(null=True)
    # The calls counted in one minute of Unix time, by all processes together.
    minute = models.BigIntegerField(default=0)
    calls = models.IntegerField(default=0)
