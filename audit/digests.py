"""Keyed digests: a value can be searched for, but not guessed from the audit alone."""

import hmac
from typing import Any

import orjson
from django.conf import settings

from audit import canonical


def keyed(workspace: str, purpose: str, value: Any) -> str:
    """Equal values give equal digests only within one workspace and one purpose."""
    message = orjson.dumps([workspace, purpose]) + _encoded(value)
    return hmac.new(settings.KEYRING.digest_key, message, "sha256").hexdigest()


def _encoded(value: Any) -> bytes:
    # For plain text the two agree, and this is the read path.
    if type(value) is str and value.isascii():
        return orjson.dumps(value)
    return canonical.dumps_anything(value)
