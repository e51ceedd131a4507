"""The key by which push services know this installation (RFC 8292)."""

import time
from functools import lru_cache
from urllib.parse import urlsplit

from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from django.conf import settings
from py_vapid import Vapid
from py_vapid.utils import b64urlencode
from yarl import URL

from gateway.notifications.models import PushKey

_ROW = "vapid"
# Apple asks for a new token at most once an hour, and no service takes one that lasts over a day.
_REUSED_SECONDS = 2 * 3600
_VALID_SECONDS = 12 * 3600


def public_key() -> str:
    return _key().public


def authorization(endpoint: str) -> str:
    period_began = int(time.time()) // _REUSED_SECONDS * _REUSED_SECONDS
    audience = str(URL(endpoint).origin())
    return _signed(_key().private, audience, _contact(), period_began + _VALID_SECONDS)


@lru_cache(maxsize=64)
def _signed(pem: str, audience: str, contact: str, expiry: int) -> str:
    signer = Vapid.from_pem(pem.encode())
    signer.conf["no-strict"] = True  # Its pattern for a contact refuses a host with no dot.
    return str(signer.sign({"aud": audience, "sub": contact, "exp": expiry})["Authorization"])


def _contact() -> str:
    """It must be https: or mailto:, and Apple refuses one at localhost."""
    public = urlsplit(settings.PUBLIC_URL)
    named = public.scheme == "https" and public.hostname != "localhost"
    return str(settings.PUBLIC_URL) if named else "mailto:counterseal@example.com"


def _key() -> PushKey:
    """Made at first need. Of two processes that make one at once, both use the first stored."""
    if stored := PushKey.objects.filter(pk=_ROW).first():
        return stored
    pair = Vapid()
    pair.generate_keys()
    point = pair.public_key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    made = PushKey(id=_ROW, public=b64urlencode(point))
    made.private = pair.private_pem().decode()
    PushKey.objects.bulk_create([made], ignore_conflicts=True)
    return PushKey.objects.get(pk=_ROW)
