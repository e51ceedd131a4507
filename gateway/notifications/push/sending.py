"""One push to one device: encrypted for it (RFC 8291), and posted by the guarded client."""

import hashlib
from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone
from pywebpush import WebPusher

from gateway.identity.errors import Mistake
from gateway.notifications import posting
from gateway.notifications.errors import Undelivered
from gateway.notifications.models import Device, Message
from gateway.outbound.client import Response, fetch
from gateway.outbound.errors import OutboundError, Refused

from . import channels, devices, payloads, subscriptions, vapid
from .payloads import Payload

SETTING = "COUNTERSEAL_PUSH_ALLOW"
TIMEOUT_SECONDS = 10
LONGEST_TTL = timedelta(days=1)
_LONGEST_REPLY = 64 * 1024


def send(message: Message) -> bool:
    """False if there is no longer anything to say, or anyone to say it to."""
    device_id, note = channels.device_and_note(message.channel)
    device = devices.of(message.recipient).filter(pk=device_id).first()
    if device is None:
        return False
    if (signed_in_until := devices.signed_in_until(device)) is None:
        devices.pause(device)
        return False
    payload = payloads.of_note(message, note) if note else payloads.of_requests(message)
    if payload is None:
        return False
    response = _post(device, payload, min(payload.until, signed_in_until))
    if response.status in (404, 410):
        device.delete()
        raise Undelivered("The subscription has ended, so the device was removed.", final=True)
    final = 300 <= response.status < 500 and response.status not in (408, 429)
    posting.require_success(response, "The push service", final=final)
    return True


def _post(device: Device, payload: Payload, until: datetime) -> Response:
    endpoint = device.subscription["endpoint"]
    lifetime = min(until - timezone.now(), LONGEST_TTL)
    headers = {
        "Authorization": vapid.authorization(endpoint),
        "Content-Encoding": "aes128gcm",
        "Content-Type": "application/octet-stream",
        "TTL": str(max(0, int(lifetime.total_seconds()))),
        "Urgency": "high" if payload.urgent else "normal",
        # The push service reads this, so it names no workspace. It has at most 32 characters.
        "Topic": hashlib.sha256(f"{device.id} {payload.tag}".encode()).hexdigest()[:32],
    }
    try:
        subscriptions.check_endpoint(endpoint)  # The host may allow less than it did.
        return fetch(
            "POST",
            endpoint,
            timeout=TIMEOUT_SECONDS,
            headers=headers,
            body=WebPusher(device.subscription).encode(payload.as_bytes())["body"],
            max_bytes=_LONGEST_REPLY,
            allow=settings.PUSH_ALLOW,
            setting=SETTING,
            redirects=False,
        )
    except (Mistake, OutboundError) as error:
        raise Undelivered(str(error), final=isinstance(error, Mistake | Refused)) from None
