import secrets

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import models

from approvals.sealed import Sealed


class Secret(models.Model):
    workspace = models.CharField(max_length=64)
    name = models.CharField(max_length=128)
    sealed = models.BinaryField()
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="one_secret")]

    def seal(self, value: str) -> None:
        self.sealed = settings.KEYRING.seal(value.encode(), context=self._context)

    def reveal(self) -> str:
        """For connectors and notification channels alone."""
        return settings.KEYRING.open(self.sealed, context=self._context).decode()

    @property
    def is_blank(self) -> bool:
        """One that cannot be opened is not: whatever uses it says why it fails."""
        try:
            return not self.reveal().strip()
        except ImproperlyConfigured:
            return False

    @property
    def _context(self) -> str:
        return f"secret {self.workspace}/{self.name}"


def connection_id() -> str:
    return f"con_{secrets.token_hex(8)}"


class Connection(models.Model):
    """One OAuth grant at a target's provider. Connecting again makes a new row.

    Write to it only under the workspace's lock, as key rotation does.
    """

    id = models.CharField(primary_key=True, max_length=32, default=connection_id)
    workspace = models.CharField(max_length=64)
    target = models.CharField(max_length=64)
    owner = models.CharField(max_length=32, blank=True)  # a user's id; empty if it is shared
    binding = models.CharField(max_length=64)  # a hash of the settings that it was made for
    # What digests name. It stays the same when the same account is connected again.
    account = models.CharField(max_length=64)
    # {issuer, label, identified, scopes, connected_by}
    about_sealed = models.BinaryField(null=True)
    about = Sealed()
    # {access, refresh, provider, client, reach}; None once they are of no use.
    tokens_sealed = models.BinaryField(null=True)
    tokens = Sealed()
    version = models.IntegerField(default=0)  # counts its refreshes
    renew_at = models.DateTimeField(null=True)
    expires_at = models.DateTimeField(null=True)
    # One process at a time may use the refresh token.
    leased_until = models.DateTimeField(null=True)
    error = models.TextField(blank=True)  # why it did not work when last tried
    failed_at = models.DateTimeField(null=True)
    missing_scopes = models.TextField(blank=True)  # that the target has asked for
    created_at = models.DateTimeField(auto_now_add=True)
    lost_at = models.DateTimeField(null=True)
    # An ended one stays only until its provider has been asked to revoke it.
    ended_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["workspace", "target", "owner"],
                condition=models.Q(ended_at=None),
                name="one_connection",
            )
        ]

    @property
    def needs_reconnecting(self) -> bool:
        return bool(self.lost_at or self.missing_scopes or self.error)


class Registration(models.Model):
    """Our client at a target's provider, and the issuer to which it belongs."""

    id = models.CharField(primary_key=True, max_length=64)  # a hash of what it is for
    workspace = models.CharField(max_length=64)
    # {issuer, client, scopes}
    details_sealed = models.BinaryField(null=True)
    details = Sealed()


class Authorization(models.Model):
    """A browser that was sent to a provider, and is expected back."""

    id = models.CharField(primary_key=True, max_length=64)  # a hash of `state` and the sign-in
    workspace = models.CharField(max_length=64)
    target = models.CharField(max_length=64)
    user = models.CharField(max_length=32)
    details_sealed = models.BinaryField(null=True)
    details = Sealed()
    created_at = models.DateTimeField(auto_now_add=True)
    answered_at = models.DateTimeField(null=True)
    finished = models.BooleanField(default=False)
