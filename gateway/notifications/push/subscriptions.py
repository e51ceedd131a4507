"""A browser's push subscription, which is user input."""

import hashlib
import re
from dataclasses import dataclass
from ipaddress import IPv4Address
from typing import Any

from cryptography.hazmat.primitives.asymmetric import ec
from django.conf import settings
from django.utils.http import urlsafe_base64_decode
from django.utils.translation import gettext as _
from yarl import URL

from gateway.identity.errors import Mistake
from gateway.outbound import guard

LONGEST_ENDPOINT = 2048
_AUTH_BYTES, _POINT_BYTES = 16, 65


@dataclass(frozen=True)
class Subscription:
    endpoint: str
    p256dh: str
    auth: str

    def as_json(self) -> dict[str, Any]:
        return {"endpoint": self.endpoint, "keys": {"p256dh": self.p256dh, "auth": self.auth}}


def endpoint_hash(endpoint: str) -> str:
    return hashlib.sha256(endpoint.encode(errors="replace")).hexdigest()


def checked(endpoint: str, p256dh: str, auth: str) -> Subscription:
    check_endpoint(endpoint)
    try:
        ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), _decoded(p256dh, _POINT_BYTES))
        _decoded(auth, _AUTH_BYTES)
    except ValueError:
        raise Mistake(_("The subscription's keys are not those of Web Push.")) from None
    return Subscription(endpoint, p256dh, auth)


def check_endpoint(endpoint: str) -> None:
    """No name is looked up here. The address guard does that each time something is sent."""
    url = _parsed(endpoint)
    address = _literal_address(url.raw_host or "")
    if address and (objection := guard.objection(address, settings.PUSH_ALLOW)):
        raise Mistake(_("The push service has %(what)s, which is refused.") % {"what": objection})
    allowed = address and any(address in network for network in settings.PUSH_ALLOW)
    if url.scheme != "https" and not allowed:
        raise Mistake(_("The push service's address must begin with https://."))


def _parsed(endpoint: str) -> URL:
    if len(endpoint) > LONGEST_ENDPOINT:
        said = _("The push service's address is longer than %(most)d characters.")
        raise Mistake(said % {"most": LONGEST_ENDPOINT})
    try:
        # A host name or an IPv4 address, with no credentials: all that VAPID's library signs for.
        if not re.fullmatch(r"https?://[A-Za-z0-9.-]+(:[0-9]{1,5})?/[\x21-\x7e]*", endpoint):
            raise ValueError
        return URL(endpoint)
    except ValueError:
        raise Mistake(_("The push service's address is not a URL with a host name.")) from None


def _literal_address(host: str) -> IPv4Address | None:
    try:
        return IPv4Address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        return None


def _decoded(text: str, length: int) -> bytes:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,90}={0,2}", text):
        raise ValueError
    if len(decoded := urlsafe_base64_decode(text)) != length:
        raise ValueError
    return decoded
