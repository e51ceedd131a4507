"""Pins: what a person approved of a target, as text and as a hash."""

import hashlib
import json
from dataclasses import asdict
from typing import Any

from gateway.connectors.base import Listing


def hash_of(value: Any) -> str:
    # Not RFC 8785, which refuses the 64-bit bounds that real schemas hold.
    text = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def listing_hash(listing: Listing) -> str:
    """The order of keys, and of tools, makes no difference."""
    return hash_of(
        {
            part: sorted(map(hash_of, value)) if isinstance(value, list) else value
            for part, value in vars(listing).items()
        }
    )


def dump(listing: Listing) -> str:
    return json.dumps(asdict(listing))


def load(text: str) -> Listing:
    return Listing(**json.loads(text)) if text else Listing(tools=[])
