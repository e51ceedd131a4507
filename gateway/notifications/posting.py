"""Posting JSON, plain or signed as Standard Webhooks."""

import math
from collections.abc import Mapping

from django.utils import timezone
from standardwebhooks import Webhook as Signer
from standardwebhooks.webhooks import EmptyWebhookSecretError

from gateway.config.fields import SecretRef, check_url
from gateway.config.targets import Network
from gateway.outbound import retry_after
from gateway.outbound.client import Response, fetch
from gateway.outbound.errors import OutboundError

from . import credentials
from .errors import Undelivered

TIMEOUT_SECONDS = 15


def address(workspace: str, url: str | SecretRef) -> str:
    if isinstance(url, str):
        return url
    revealed = credentials.reveal(workspace, url.secret).strip()
    try:
        return check_url(revealed)
    except ValueError:
        problem = f"The secret {url.secret} is not an http:// or https:// address."
        raise Undelivered(problem) from None


def signature(workspace: str, secret: str, message_id: str, body: bytes) -> dict[str, str]:
    """The headers. `secret` is a secret's name."""
    key, now = credentials.reveal(workspace, secret), timezone.now()
    try:
        signer = Signer(key if key.startswith("whsec_") else key.encode())
    except (ValueError, EmptyWebhookSecretError):
        raise Undelivered(f"The secret {secret} is not base64 after `whsec_`.") from None
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": signer.sign(message_id, now, body),
    }


def post(
    url: str, body: bytes, headers: Mapping[str, str], network: Network, section: str
) -> Response:
    """`section` is where in the configuration a refused address could be allowed."""
    try:
        return fetch(
            "POST",
            url,
            timeout=TIMEOUT_SECONDS,
            headers={"Content-Type": "application/json", **headers},
            body=body,
            allow=network.allow,
            setting=f"{section}.network.allow",
            redirects=False,
        )
    except OutboundError as error:
        raise Undelivered(str(error)) from None


def require_success(response: Response, who: str, *, final: bool = False, why: str = "") -> None:
    if not 200 <= response.status < 300:
        raise Undelivered(
            f"{who} answered {response.status}{f' ({why})' if why else ''}.",
            final=final,
            retry_after=math.ceil(retry_after.seconds(response.headers)),
        )
