"""The `Retry-After` header."""

import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz

LONGEST_SECONDS = 365 * 86400.0


def seconds(headers: Mapping[str, str]) -> float:
    """0 if it is absent, past or unreadable."""
    value = headers.get("Retry-After", "").strip()
    try:
        wait = mktime_tz(date) - time.time() if (date := parsedate_tz(value)) else float(value)
    except (ValueError, OverflowError):
        return 0
    return min(wait, LONGEST_SECONDS) if wait > 0 else 0
