from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import models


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
