"""JSON documents on other hosts, read through the address guard."""

import json
import re
from ipaddress import ip_network
from typing import Any

from django.conf import settings

from gateway.identity.errors import Mistake


def fetch(url: str, *, max_bytes: int, allowed_by: str) -> tuple[dict[str, Any], int]:
    """The document, and the seconds for which it may be kept.

    `allowed_by` names the setting that lists the private networks which this fetch may reach.
    """
    from gateway.outbound import client, errors  # aiohttp is slow to import, and rarely needed here

    try:
        response = client.fetch(
            "GET",
            url,
            timeout=5,
            headers={"Accept": "application/json"},
            max_bytes=max_bytes,
            allow=[ip_network(each) for each in getattr(settings.OAUTH, allowed_by).split()],
            setting=f"COUNTERSEAL_{allowed_by.upper()}",
            redirects=False,
        )
    except errors.OutboundError as error:
        raise Mistake(f"{url} could not be read. {error}") from None
    if response.status != 200:
        raise Mistake(f"{url} answered with HTTP {response.status}.")
    try:
        document = json.loads(response.body)
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict):
        raise Mistake(f"{url} is not a JSON object.")
    return document, _max_age(response.headers.get("Cache-Control", "").lower())


def _max_age(cache_control: str) -> int:
    if "no-store" in cache_control or "no-cache" in cache_control:
        return 0
    found = re.search(r"max-age=([0-9]{1,9})", cache_control)
    return int(found[1]) if found else 3600
