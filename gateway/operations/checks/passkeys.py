"""Which passkeys may sign for a person, and where."""

import hmac
from datetime import UTC, datetime
from ipaddress import ip_address
from urllib.parse import urlsplit

from django.conf import settings
from django.db.models import QuerySet

from approvals.models import SigningKey
from audit import digests


def origin() -> str:
    """The one address at which people sign. Empty where browsers allow no passkey."""
    url = urlsplit(settings.PUBLIC_URL)
    host = url.hostname or ""
    try:
        # A browser refuses an IP address, but reaches the same server as localhost.
        host = "localhost" if ip_address(host).is_loopback else ""
    except ValueError:
        host = host if url.scheme == "https" or host == "localhost" else ""
    port = "" if url.port in (None, 443 if url.scheme == "https" else 80) else f":{url.port}"
    return host and f"{url.scheme}://{host}{port}"


def live() -> QuerySet[SigningKey]:
    return SigningKey.objects.filter(removed_at=None).order_by("pk")


def of(workspace: str, person: str, *, before: datetime | None = None) -> list[SigningKey]:
    keys = live().filter(workspace=workspace, person=person)
    return list(filter(is_genuine, keys.filter(enrolled_at__lt=before) if before else keys))


def signs_always(person: str) -> bool:
    return live().filter(person=person, always_since__isnull=False).exists()


def is_genuine(key: SigningKey) -> bool:
    return hmac.compare_digest(key.seal.encode(), seal(key).encode())


def seal(key: SigningKey) -> str:
    enrolled_at = key.enrolled_at.astimezone(UTC).isoformat()
    return digests.keyed(
        key.workspace, "signing key", [key.person_id, key.public_key, enrolled_at, key.event]
    )
