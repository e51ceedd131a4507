"""Keyed digests: a value can be searched for, but not guessed from the audit alone."""

import hmac
import json
from typing import Any

import orjson
from django.conf import settings

from audit import canonical


def keyed(workspace: str, purpose: str, value: Any) -> str:
    """Equal values give equal digests only within one workspace and one purpose."""
    message = orjson.dumps([workspace, purpose]) + _encoded(value)
    return hmac.digest(settings.KEYRING.digest_key, message, "sha256").hex()


def _encoded(value: Any) -> bytes:
    try:
        # For text the two agree, and this is the read path.
        return orjson.dumps(value) if isinstance(value, str) else canonical.dumps(value)
    except (ValueError, orjson.JSONEncodeError):
        # A target may answer with NaN or half a surrogate pair. That must still be recordable.
        return b"!" + json.dumps(value, sort_keys=True).encode()
